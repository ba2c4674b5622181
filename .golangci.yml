version: "2"
linters:
  default: standard
  disable:
    - govet # make lint runs go vet itself
  enable:
    - bodyclose
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
    testifylint:
      disable:
        - float-compare # rewards must be exact
        - encoded-compare # so must the wire
        - require-error
  exclusions:
    rules:
      - linters: [unparam] # the Environment interface fixes these signatures
        text: "\\)\\.(Reset|Step) - "
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
