# Tools and peers are installed under TOOLS, at the versions pinned here and in internal/interop.
TOOLS ?= $(CURDIR)/.tools
FUZZTIME ?= 30s

GOLANGCI_LINT_VERSION := v2.15.0
UV_VERSION := 0.13.15

GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
UV := $(TOOLS)/uv-$(UV_VERSION)/bin/uv
VENV := $(TOOLS)/python
PEERS := $(VENV)/installed
PEER_ENV := GYMD_REQUIRE_PEERS=1 GYMD_PYTHON=$(VENV)/bin/python

.PHONY: build test test-all lint bench fuzz

build:
	CGO_ENABLED=0 go build -o bin/gymd ./cmd/gymd

test:
	go test ./...

# Every test, with the outside clients and the race detector.
test-all: $(PEERS)
	$(PEER_ENV) go test -race ./...

lint: $(GOLANGCI_LINT) $(VENV)/installed
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	go mod tidy -diff
	go vet ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...
	$(GOLANGCI_LINT) run
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

bench: $(VENV)/installed
	$(PEER_ENV) go run ./internal/bench/compare

# Each fuzz target in turn, for FUZZTIME.
fuzz:
	@git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) "./$$(dirname "$$file")" || exit 1; \
	done

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(UV):
	python3 -m venv $(TOOLS)/uv-$(UV_VERSION)
	$(@D)/pip install --quiet uv==$(UV_VERSION)

$(VENV)/installed: internal/interop/requirements.txt | $(UV)
	python3 -m venv --without-pip $(@D)
	$(UV) pip sync --quiet --compile-bytecode --python $(@D)/bin/python $<
	touch $@
