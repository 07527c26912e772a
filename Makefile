VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null | sed 's/^v//' | grep . || echo dev)
PREFIX  ?= $(HOME)/.local
PKGS    ?= ./...
BENCH   ?= .
FUZZ    ?= Fuzz
FUZZTIME ?= 1m

# One set of flags for every target, so that all of them share Go's build cache.
# Only the race detector (make test RACE=1) needs cgo. The tag drops gRPC's debug
# pages, which a library of ours links and would set up at every start. A second
# -tags replaces the first, so whoever adds a tag repeats this one.
export CGO_ENABLED := $(if $(RACE),1,0)
export GOFLAGS     := $(GOFLAGS) -trimpath -tags=grpcnotrace

# Property tests draw the same cases every time. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

# For blitz update: where the releases are, and the cosign.pub that signs them.
RELEASE_URL =
RELEASE_KEY =
KEY_TEXT  = $(or $(shell grep -v -e ----- '$(RELEASE_KEY)' | tr -d '\r\n '),$(error RELEASE_KEY must name cosign.pub))
RELEASE   = $(if $(RELEASE_URL),-X main.releaseURL=$(RELEASE_URL) -X main.releaseKey=$(KEY_TEXT))
DOWNLOADS = $(if $(RELEASE_URL),$(RELEASE_URL:/=)/download/v$(VERSION),file://$(CURDIR)/dist)

BUILD     = go build -ldflags '-s -w -X main.version=$(VERSION) $(RELEASE)'
RACE_FLAG = $(if $(RACE),-race)
TESTED    = BLITZ_TEST_BINARY='$(CURDIR)/bin/test/make/blitz' GORACE=atexit_sleep_ms=0
# Modules that keep heavy test-only dependencies out of go.mod.
NESTED    = $(patsubst %/go.mod,%,$(shell find . -mindepth 2 -name go.mod -not -path './examples/*' -not -path '*/testdata/*' -not -path '*/.*/*'))
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: build demo test test-binary lint bench fuzz interop cross install dist clean help

build: ## Build bin/blitz, one static binary
	$(BUILD) -o bin/blitz ./cmd/blitz

demo: build ## Watch a scripted model fix a failing test; needs no key
	@bash examples/demo/run.sh bin/blitz

test-binary:
	$(BUILD) $(RACE_FLAG) -o bin/test/make/blitz ./cmd/blitz

test: test-binary ## Run the offline tests; RACE=1 adds the race detector, PKGS= narrows them
	$(TESTED) go test $(RACE_FLAG) $(PKGS)

# A cache shared with another checkout brings back findings under that one's paths.
lint: ## Run gofmt, go vet and golangci-lint
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet -tags grpcnotrace,interop $(PKGS)
	GOLANGCI_LINT_CACHE='$(CURDIR)/bin/lint-cache' golangci-lint run $(PKGS)

bench: test-binary ## Run the benchmarks, one package at a time; BENCH= picks some
	$(TESTED) go test -p 1 -run '^$$' -bench '$(BENCH)' $(PKGS)

# Go fuzzes one target at a time. A finding is saved under the package's testdata/fuzz.
fuzz: ## Fuzz every target in turn, for FUZZTIME each; PKGS= and FUZZ= pick some
	@failed=; packages=$$(go list -f '{{.Dir}}' $(PKGS)) || exit; IFS=$$(printf '\n\t'); for dir in $$packages; do \
		for target in $$(cat "$$dir"/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' | grep -e '$(FUZZ)'); do \
			echo "$$dir: $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime '$(FUZZTIME)' "$$dir" || failed="$$failed $$target"; \
		done; \
	done; test -z "$$failed" || { echo "failed:$$failed"; exit 1; }

interop: test-binary cross ## Test against other people's programs, which it may download
	$(TESTED) go test -v -timeout 60m -tags grpcnotrace,interop -run Interop $(PKGS)
	@set -e; for module in $(NESTED); do $(TESTED) go -C $$module test -v -timeout 60m -tags grpcnotrace,interop ./...; done

cross: ## Check that macOS and Windows compile
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...

install: build ## Install blitz and the link blitz-claude in PREFIX/bin (~/.local/bin)
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/blitz '$(DESTDIR)$(PREFIX)/bin/blitz'
	ln -sf blitz '$(DESTDIR)$(PREFIX)/bin/blitz-claude'

dist: ## Build dist/: an archive for each of PLATFORMS, checksums.txt and a Homebrew formula
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		echo "building $$platform"; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -o dist/build/$$platform/ ./cmd/blitz; \
	done
	go run ./ci/release '$(VERSION)' '$(DOWNLOADS)' dist/build dist $(wildcard README.md LICENSE*)
	rm -rf dist/build

clean: ## Remove bin/ and dist/
	rm -rf bin dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-8s %s\n", $$1, $$2 }' Makefile
