VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
# Ask git once, so that the program and its packages agree.
VERSION := $(VERSION)
PREFIX  ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
ARCHES  ?= amd64 arm64
# This entry point notes closed descriptors and ignored signals before Go's runtime changes them.
ENTRY   := -E github.com/acrec/acrec/producers/sysmon/internal/signals.entry
LINK    := -s -w -X github.com/acrec/acrec/recorder.version=$(VERSION)
LDFLAGS := -ldflags '$(LINK) $(if $(filter linux,$(shell go env GOOS)),$(ENTRY))'
MAIN    := ./recorder/cmd/acrec
UNIT    := recorder/daemon/acrec.service
GUEST   ?= .tools/vm
LINT    := .tools/golangci-lint
NFPM    := .tools/nfpm

export CGO_ENABLED = 0

.PHONY: build demo test stress vm race lint deps bench truth generate docs share install dist check-packages licences clean

build:
	go build $(LDFLAGS) -o bin/acrec $(MAIN)

# Record a faulty and a fixed service, and judge both.
demo: build
	sh fixtures/demo/run.sh "$(CURDIR)/bin/acrec"

# Run the tests, and name those that this machine cannot run.
test:
	@sh .ci/test ./...

# The fault tests at full size: 200 kills of each kind, and every change to every byte.
stress:
	@ACREC_TEST_KILLS=200 ACREC_TEST_EVERY_BYTE=1 sh .ci/test -timeout 2h -v \
		-run 'Kill|UnderACap|ReadOnlyStore|FullDisk|EveryChangedByte|DamagedStream|LostItsStart|AddingAGap' \
		./fixtures/stress ./bus/store $(MAIN)

# The tests that need Debian's own kernel and systemd, under QEMU. Building the guest takes root.
vm: $(GUEST)/disk
	ACREC_TEST_VM="$(abspath $(GUEST))" go test -tags vm -count=1 -timeout 1h -v ./fixtures/vm

$(GUEST)/disk: fixtures/vm/image.sh fixtures/vm/agent.sh fixtures/vm/agent.service
	unshare --mount sh fixtures/vm/image.sh $(GUEST)

race:
	@CGO_ENABLED=1 sh .ci/test -race -timeout 1h ./...

lint: $(LINT)
	$(LINT) run ./...
	go vet ./...
	.ci/lint

$(LINT):
	GOBIN="$(CURDIR)/.tools" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# Install the programs that the skipped tests need (Debian, as root).
deps:
	sh .ci/deps

# Measure against the targets. ONLY=NAME runs one benchmark.
bench:
	go run ./fixtures/bench $(ONLY)

# Measure what the built-in policy catches and passes (Debian, as root). ONLY=WORD chooses workloads by name.
truth: build deps
	sh fixtures/truth/tools/install.sh
	go run ./fixtures/truth $(ONLY)

# Rebuild the eBPF objects (needs clang).
generate:
	go generate ./...

# Write the generated parts of docs/reference, and promise new commands, flags and JSON fields.
docs:
	ACREC_TEST_DOCS=1 ACREC_TEST_PROMISE=1 go test -count=1 -run 'TestTheManualIsUpToDate|TestPromised' $(MAIN)

# Man pages and shell completions.
share: build
	rm -rf bin/share
	cd bin && mkdir -p share/man/man1 share/bash-completion/completions share/zsh/site-functions share/fish/vendor_completions.d
	go run -tags manpages $(LDFLAGS) $(MAIN) manpages bin/share/man/man1
	bin/acrec completion bash >bin/share/bash-completion/completions/acrec
	bin/acrec completion zsh >bin/share/zsh/site-functions/_acrec
	bin/acrec completion fish >bin/share/fish/vendor_completions.d/acrec.fish

install: share
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/share"
	install -m 755 bin/acrec "$(DESTDIR)$(PREFIX)/bin/acrec"
	cd bin && find share -type f -exec sh -c 'install -d "$$0/$${1%/*}" && install -m 644 "$$1" "$$0/$$1"' "$(abspath $(DESTDIR)$(PREFIX))" {} \;
	install -d "$(DESTDIR)$(PREFIX)/lib/systemd/system"
	sed 's|=/usr/local/bin/acrec|="$(abspath $(PREFIX))/bin/acrec"|' $(UNIT) >bin/acrec.service
	install -m 644 bin/acrec.service "$(DESTDIR)$(PREFIX)/lib/systemd/system/acrec.service"

# Static archives and packages, with checksums.
dist: share licences $(NFPM)
	rm -rf dist
	set -e; for arch in $(ARCHES); do \
		GOOS=linux GOARCH=$$arch go build -trimpath -ldflags '$(LINK) $(ENTRY)' -o bin/linux-$$arch/acrec $(MAIN); \
		sh .ci/package/build bin/linux-$$arch/acrec $$arch $(VERSION) dist; \
	done
	cd dist && sha256sum acrec-* >SHA256SUMS

# Package bin/acrec, then install, use and remove the packages, leaving this machine as it was (Debian, as root).
check-packages: share licences $(NFPM)
	rm -rf bin/packages
	sh .ci/package/build bin/acrec $(shell go env GOARCH) $(VERSION) bin/packages
	sh .ci/package/check bin/packages

licences:
	mkdir -p bin
	sh .ci/licences >bin/THIRD-PARTY-LICENSES

$(NFPM):
	GOBIN="$(CURDIR)/.tools" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.46.3

clean:
	rm -rf bin dist .tools
