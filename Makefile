# Programs that are not on PATH are installed into .tools.
export PATH := $(CURDIR)/.tools/bin:$(PATH):/usr/sbin

# go test cannot see that the binaries under test have changed, so it may not cache results.
GO_TEST = go test -count=1 -timeout=20m

SEED ?= 1
SOAK ?= 15m
QUERIES ?= 100000
BENCH ?= .
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: bench build demo dist soak test test-dist test-clients test-random test-compose lint clean

build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

dist:
	.ci/dist $(PLATFORMS)

# The trap lets the shell outlive Ctrl-C, to remove the data once the demo has stopped.
demo: build
	@.ci/install mysql-or-mariadb
	@trap : INT; bin/switchyard demo --dir .demo $(DEMO_FLAGS) && rm -rf .demo

test:
	@.ci/install mysql8 etcd
	$(GO_TEST) ./...

# Real drivers, ORMs, tools and a browser, from Debian's packages and npm.
test-clients:
	@.ci/install mysql8 etcd mariadb clients chromium
	cd e2e/clients/testdata/node && npm ci --silent --ignore-scripts
	$(GO_TEST) -tags=clients ./e2e/clients
	$(GO_TEST) -tags=clients ./e2e -run=InABrowser

# The release archive for this machine, unpacked and run elsewhere.
test-dist:
	@.ci/install mysql8
	.ci/dist $$(go env GOOS)/$$(go env GOARCH)
	$(GO_TEST) -tags=dist ./e2e -run=TestReleaseArchive

# A long comparison of random statements with plain MySQL.
test-random:
	@.ci/install mysql8 etcd
	$(GO_TEST) -timeout=0 -v ./e2e -run=TestRandom -seed=$(SEED) -queries=$(QUERIES)

# A mixed load with rule changes, which must leak no goroutines, connections or memory.
soak:
	@.ci/install mysql8 etcd
	$(GO_TEST) -timeout=0 -v ./e2e -run=TestSoak -soak=$(SOAK)

# Side by side with HAProxy and direct MySQL; see docs/performance.md. BENCH picks benchmarks by name.
bench:
	@.ci/install mysql8 etcd bench
	$(GO_TEST) -timeout=1h -run='^$$' -benchtime=1x -bench='$(BENCH)' ./e2e/bench $(if $(TPCH),-tpch=$(abspath $(TPCH))) | grep -v ' ns/op$$'
	$(GO_TEST) -timeout=1h -run='^$$' -benchtime=1x -bench='$(BENCH)' ./e2e

# The end-to-end tests, on the servers of a running `docker compose up`.
test-compose:
	@.ci/install mysql8 etcd
	E2E_MYSQL='root:sample@tcp(127.0.0.1:13306)/ root:sample@tcp(127.0.0.1:13307)/' \
	E2E_ETCD=127.0.0.1:12379 E2E_PROXY='demo:demo@tcp(127.0.0.1:15306)/' \
	$(GO_TEST) ./e2e

lint:
	@.ci/install golangci-lint docker-compose
	go vet -tags=dist,clients ./...
	golangci-lint run --build-tags=dist,clients
	docker-compose config --quiet

clean:
	rm -rf bin dist .demo .tools
