VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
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

export CGO_ENABLED = 0

.PHONY: build demo test stress vm race lint deps bench truth generate share install dist clean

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

# Static archives, with checksums.
dist: share
	rm -rf dist
	sh .ci/licences >bin/THIRD-PARTY-LICENSES
	set -e; for arch in $(ARCHES); do \
		name=acrec-$(VERSION)-linux-$$arch; \
		GOOS=linux GOARCH=$$arch go build -trimpath -ldflags '$(LINK) $(ENTRY)' -o dist/$$name/bin/acrec $(MAIN); \
		cp -R bin/share docs README.md LICENSE bin/THIRD-PARTY-LICENSES dist/$$name; \
		install -D -m 644 $(UNIT) dist/$$name/lib/systemd/system/acrec.service; \
		tar -C dist --owner=0 --group=0 -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && sha256sum *.tar.gz >SHA256SUMS

clean:
	rm -rf bin dist .tools
