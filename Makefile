# Tools and peers are installed under TOOLS, at the versions pinned here and in internal/test/interop.
TOOLS ?= $(CURDIR)/.tools
FUZZTIME ?= 5m
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION ?= $(shell git describe --tags --always)

GOLANGCI_LINT_VERSION := 2.12.2
APIDIFF_VERSION := v0.0.0-20261121134650-e1094eeca1b5
UV_VERSION := 0.13.15
NODE_VERSION := 22.22.3
KUBERNETES_VERSION := 1.34.3
ETCD_VERSION := 3.4.16
HARBOR_PYTHON_VERSION := 3.13.16
DEBIAN_SUITE := bookworm

# The last release, whose public API must keep working.
RELEASE := 1dc8dcd

CONDA_CREATE := micromamba create --yes --quiet --override-channels --channel conda-forge --prefix
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
APIDIFF := $(TOOLS)/apidiff-$(APIDIFF_VERSION)/apidiff
UV := $(TOOLS)/uv-$(UV_VERSION)/bin/uv
VENV := $(TOOLS)/python
MCP2_VENV := $(TOOLS)/python-mcp2
TRAINERS_VENV := $(TOOLS)/python-trainers
HARBOR_PYTHON := $(TOOLS)/python-harbor
DEBIAN_ROOT := $(TOOLS)/debian-$(DEBIAN_SUITE)
NPM_PREFIX := $(TOOLS)/npm
KUBERNETES := $(TOOLS)/kubernetes-$(KUBERNETES_VERSION)

# The conformance suite needs Node 22 or later.
SYSTEM_NODE := $(shell node -e 'if (parseInt(process.versions.node) >= 22) console.log(process.execPath)' 2>/dev/null)
PINNED_NODE := $(TOOLS)/node-$(NODE_VERSION)/bin/node
NODE := $(or $(SYSTEM_NODE),$(PINNED_NODE))

# These come from the system's packages. Debian keeps nginx outside a user's PATH.
GYMD_BUILDAH ?= buildah
GYMD_CHROMIUM ?= chromium
GYMD_NGINX ?= $(shell command -v nginx || echo /usr/sbin/nginx)

PEERS := $(VENV)/installed $(MCP2_VENV)/installed $(TRAINERS_VENV)/installed $(NODE) $(NPM_PREFIX)/installed $(KUBERNETES)/bin/kubectl \
	$(HARBOR_PYTHON)/installed $(DEBIAN_ROOT)
PEER_ENV := GYMD_REQUIRE_PEERS=1 GYMD_PYTHON=$(VENV)/bin/python GYMD_PYTHON_MCP2=$(MCP2_VENV)/bin/python \
	GYMD_PYTHON_TRAINERS=$(TRAINERS_VENV)/bin/python GYMD_NODE=$(NODE) GYMD_NODE_MODULES=$(NPM_PREFIX)/node_modules \
	GYMD_CHROMIUM=$(GYMD_CHROMIUM) GYMD_NGINX=$(GYMD_NGINX) \
	GYMD_PYTHON_HARBOR=$(HARBOR_PYTHON)/bin/python GYMD_DEBIAN_ROOT=$(DEBIAN_ROOT) GYMD_BUILDAH=$(GYMD_BUILDAH) \
	GYMD_ETCD=$(KUBERNETES)/bin/etcd GYMD_KUBE_APISERVER=$(KUBERNETES)/bin/kube-apiserver GYMD_KUBECTL=$(KUBERNETES)/bin/kubectl

.PHONY: build dist cross debian-root test test-all test-race test-interop lint lint-go lint-python api bench bench-build chaos soak load fuzz

build:
	CGO_ENABLED=0 go build -o bin/gymd ./cmd/gymd

# Archives of the last commit, with their checksums, in dist.
dist:
	internal/test/dist/build $(VERSION) dist $(PLATFORMS)

# Compiles for the other systems that gymd supports.
cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build ./...

test:
	go test ./...

# Every test, with the outside peers. The slowest package starts first, and lint does the vetting.
test-all: $(PEERS)
	$(PEER_ENV) go test -vet=off -timeout 20m ./internal/test/interop ./...

# The tests that run in one process, where the race detector can see. It leaves out the packages that
# mostly drive other programs, and the bundled environments, which ./envs plays concurrently.
test-race:
	go test -vet=off -race -short $$(go list ./... | grep -Ev '/envs/|/examples/|/internal/(scaffold|test/(bench|chaos|doctest|layout|soak))')

# Only the tests against outside peers.
test-interop: $(PEERS)
	$(PEER_ENV) go test $(TESTFLAGS) ./internal/test/interop/...

lint: lint-go lint-python api

# The linter's cache is the checkout's own: a shared one reports findings at another checkout's paths, past any nolint.
lint-go: $(GOLANGCI_LINT)
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	go mod tidy -diff
	go vet ./...
	GOLANGCI_LINT_CACHE=$(TOOLS)/lint-cache $(GOLANGCI_LINT) run

lint-python: $(VENV)/installed $(MCP2_VENV)/installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/mypy --python-executable $(MCP2_VENV)/bin/python --cache-dir .mypy_cache/mcp2 internal/test/interop/mcp2/*.py

# Fails if a public package has changed in a way that could break a program written against the release.
# envtest.settings is left out: apidiff sees it through Option, but no program can name it.
api: $(APIDIFF) $(TOOLS)/api-$(RELEASE)
	@changes=$$($(APIDIFF) -m -incompatible $(TOOLS)/api-$(RELEASE) $$(go list -m) 2>&1) || { echo "$$changes"; exit 1; }; \
	! echo "$$changes" | grep -v -e '^Ignoring internal package' -e '^- ./envcore/envtest.settings\.'

bench: build $(VENV)/installed $(DEBIAN_ROOT)
	$(PEER_ENV) go run ./internal/test/bench/compare
	go run ./internal/test/bench/sandbox
	$(PEER_ENV) go run ./internal/test/bench/grading
	$(PEER_ENV) go run ./internal/test/bench/mbpp
	$(PEER_ENV) go run ./internal/test/bench/mount
	$(PEER_ENV) go run ./internal/test/bench/hosted
	$(PEER_ENV) go run ./internal/test/bench/terminal
	go run ./internal/test/bench/scale
	go test ./internal/store -run '^$$' -bench 'HoldUp|Start|ReadDepth|Group' -benchtime 1x
	go test ./internal/store/episodes -run '^$$' -bench SumUp -benchtime 1x
	go test ./internal/load/taskfile -run '^$$' -bench Parquet -benchtime 3x
	PYTHONPATH=client/python/src $(VENV)/bin/python internal/test/bench/python/vector.py bin/gymd

# The CPU time of a build with an empty cache, and the size of the binary.
bench-build:
	go run ./internal/test/bench/build

# The test of cut connections and killed servers, at ten times its length in CI.
chaos:
	GYMD_REQUIRE_PEERS=1 go test ./internal/test/chaos -v -count 1 -timeout 20m -run TestNoStepIsLostOrDoubled -steps 1600 -kills 100

# Ten minutes with 10,000 sockets, churn and misbehaving clients.
soak:
	GYMD_REQUIRE_PEERS=1 go test ./internal/test/soak -v -count 1 -timeout 20m -run TestSoak -sockets 10000 -duration 10m

# Bursts of loops, resets and slow rewards, with the default limits. The loops alone need about 20 minutes of CPU time.
load:
	GYMD_REQUIRE_PEERS=1 go test ./internal/test/load -v -count 1 -timeout 30m -parallel 1 -full

# Each fuzz target in turn, for FUZZTIME.
fuzz:
	@git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "./$$(dirname "$$file")" || exit 1; \
	done

$(GOLANGCI_LINT):
	$(CONDA_CREATE) $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION) golangci-lint=$(GOLANGCI_LINT_VERSION)

$(APIDIFF):
	GOBIN=$(@D) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

# Only types are compared, so the release's largest dependency is compiled without optimization.
$(TOOLS)/api-$(RELEASE): export GOFLAGS += '-gcflags=github.com/openai/...=-N -l -dwarf=false'
$(TOOLS)/api-$(RELEASE): $(APIDIFF)
	source=$$(mktemp -d) && git archive $(RELEASE) | tar -x -C $$source && (cd $$source && $(APIDIFF) -m -w $@ $$(go list -m)) && rm -r $$source

$(UV):
	python3 -m venv $(TOOLS)/uv-$(UV_VERSION)
	$(@D)/pip install --quiet uv==$(UV_VERSION)

BYTECODE := --compile-bytecode
define install-venv
python3 -m venv --without-pip $(@D)
$(UV) pip sync --quiet $(BYTECODE) --python $(@D)/bin/python $<
touch $@
endef

$(VENV)/installed: internal/test/interop/requirements.txt | $(UV)
	$(install-venv)

$(MCP2_VENV)/installed: internal/test/interop/mcp2/requirements.txt | $(UV)
	$(install-venv)

# One process imports a small part of these packages, so compiling them all would only cost time.
$(TRAINERS_VENV)/installed: BYTECODE :=
$(TRAINERS_VENV)/installed: internal/test/interop/trainers/requirements.txt | $(UV)
	$(install-venv)

# Harbor needs a later Python than the other peers.
$(HARBOR_PYTHON)/installed: internal/test/interop/harbor/requirements.txt | $(UV)
	$(CONDA_CREATE) $(@D) python=$(HARBOR_PYTHON_VERSION)
	$(UV) pip install --quiet --no-deps --python $(@D)/bin/python --requirement $<
	touch $@

# The root that terminal tasks run on in tests, less what would only slow them.
debian-root: $(DEBIAN_ROOT)

$(DEBIAN_ROOT):
	@test "$$(id -u)" = 0 || { echo "debootstrap needs root: sudo make debian-root && sudo chown -hR $$USER $(TOOLS)" >&2; exit 1; }
	mkdir -p $(@D)
	rm -rf --one-file-system $@.partial
	debootstrap --variant=minbase $(DEBIAN_SUITE) $@.partial >/dev/null
	cd $@.partial && rm -rf var/cache/apt/* var/lib/apt/lists/* usr/share/doc/* usr/share/info/* usr/share/locale/* usr/share/man/*/*
	mv $@.partial $@

$(PINNED_NODE):
	@command -v micromamba >/dev/null || { echo "put Node 22 or later in PATH, or micromamba to install it with" >&2; exit 1; }
	$(CONDA_CREATE) $(TOOLS)/node-$(NODE_VERSION) nodejs=$(NODE_VERSION)

$(KUBERNETES)/bin/kubectl:
	$(CONDA_CREATE) $(KUBERNETES) kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION) etcd=$(ETCD_VERSION)

$(NPM_PREFIX)/installed: $(addprefix internal/test/interop/node/,package.json package-lock.json .npmrc) | $(NODE)
	mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && PATH="$(dir $(NODE)):$$PATH" npm ci --no-audit --no-fund
	touch $@
