FROM --platform=$BUILDPLATFORM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=devel
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /gymd \
    -ldflags "-s -w -X github.com/gymd-dev/gymd/internal/cmdline/version.stamped=$VERSION" ./cmd/gymd

FROM python:3.13-slim-trixie
# tini reaps what a mounted server leaves behind. A Hugging Face Space runs as uid 1000.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --user-group --create-home gymd \
    && install --directory --owner gymd --group gymd /data
# The base image has no bytecode, and the sandbox can't write any, so each episode would compile its imports.
RUN python3 -m compileall -q -x '/(site-packages|test)/' /usr/local/lib/python3.13
COPY --from=build /gymd /usr/local/bin/gymd

USER 1000:1000
WORKDIR /home/gymd
ENV GYMD_ADDR=0.0.0.0:8000
# docker stop kills after 10 s, and closing may take 8 s after the drain.
ENV GYMD_DRAIN_TIMEOUT=1s
EXPOSE 8000
HEALTHCHECK CMD ["python3", "-I", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["tini", "--", "gymd"]
CMD ["serve"]
