VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PREFIX  ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
LDFLAGS := -s -w -X github.com/acrec/acrec/recorder.version=$(VERSION)
BUILD   := CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)'
LINT    := .tools/golangci-lint

.PHONY: build demo test race lint deps bench generate install dist clean

build: ## Build bin/acrec
	$(BUILD) -o bin/acrec ./recorder/cmd/acrec

demo: build ## Record a faulty and a fixed service, and judge both
	sh fixtures/demo/run.sh "$(CURDIR)/bin/acrec"

test: ## Run the tests, and name those that this machine cannot run
	@sh .ci/test ./...

lint: $(LINT)
	CGO_ENABLED=0 $(LINT) run ./...
	CGO_ENABLED=0 go vet ./...

$(LINT):
	GOBIN="$(CURDIR)/.tools" CGO_ENABLED=0 go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

deps: ## Install the programs that the skipped tests need (Debian, as root)
	sh .ci/deps

bench: ## Measure against the targets; ONLY=NAME runs one benchmark
	CGO_ENABLED=0 go run ./fixtures/bench $(ONLY)

generate: ## Rebuild the eBPF objects (needs clang)
	go generate ./...

clean:
	rm -rf bin dist .tools
