# What both modes share. Apply ../simulation or ../production.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - statefulset.yaml
  - services.yaml
  - autoscaler.yaml
  - disruptionbudget.yaml
  - networkpolicy.yaml
labels:
  - pairs:
      app.kubernetes.io/name: gymd
images:
  - name: gymd
    newName: registry.example.com/gymd # where you pushed the image
    newTag: devel
