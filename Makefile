MRHOST := target/release/mrhost
WASM := target/guests/wasm32-wasip2/release
JOBS := $(notdir $(wildcard guests/jobs/*))
VENV := target/venv
NODE_MODULES := node_modules/.package-lock.json guests/js/builder/node_modules/.package-lock.json

# Installs some Debian packages unless a command is there.
need = command -v $(1) || $$(test "$$(id -u)" = 0 || echo sudo) \
	sh -c 'apt-get update && apt-get install --yes --no-install-recommends $(2)'

.PHONY: build demo test test-cluster test-served lint fuzz bench dist wasm-target

# The binary, with the bundled jobs inside it and at guests/NAME.wasm.
build: wasm-target
	cargo build --release --locked
	@for job in $(JOBS); do cp $(WASM)/$$(echo $$job | tr - _).wasm guests/$$job.wasm; done

demo: build
	$(MRHOST) run guests/max.wasm data/numbers.txt

# Everything uses the release profile, so that wasmtime is compiled once.
test: build $(VENV)/test
	cargo test --release --locked
	cd guests && cargo test --locked --package mrhost-sdk

# Against real servers on loopback, which it installs in target/cluster with Maven and micromamba.
# CLUSTER passes flags to pytest, as in CLUSTER='-k s3'.
test-cluster: build $(VENV)/cluster
	$(VENV)/bin/python -m pytest tests/cluster $(CLUSTER)

# A server through other programs: Chromium, schemathesis, and the acceptance cases if they are there.
# SERVED passes flags to pytest, as in SERVED='-k page'.
test-served: build $(VENV)/served
	$(call need,chromium,chromium fonts-dejavu-core)
	cd guests && cargo build --release --locked --target wasm32-wasip2 --target-dir ../target/guests --package nosy
	$(VENV)/bin/python -m pytest tests/served $(SERVED)

lint: wasm-target $(VENV)/lint $(NODE_MODULES)
	cargo fmt --all --check
	cd guests && cargo fmt --all --check
	cargo clippy --release --locked --workspace --all-targets -- -D warnings
	cd guests && cargo clippy --release --locked --target wasm32-wasip2 -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	MYPYPATH=guests/python $(VENV)/bin/mypy guests/templates/python
	MYPYPATH=guests/python $(VENV)/bin/mypy examples/median
	npx prettier --check examples guests/js guests/templates/js tests/projects/js host/src/bin/mrhost/web/page
	npx eslint
	npx tsc
	rustfmt --check --edition 2024 examples/visits/src/lib.rs guests/templates/rust/src/lib.rs tests/projects/rust/src/lib.rs

# The release archive and the packages, in target/dist.
dist: build $(VENV)/dist
	scripts/dist

# FUZZ names targets, and FUZZ_SECONDS says how long each runs, as in FUZZ=numbers FUZZ_SECONDS=60.
fuzz: wasm-target
	fuzz/run $(FUZZ)

# BENCH passes flags on, as in BENCH='--group core'. It times an installed copy, since the linker
# leaves its own output in small pages of the page cache, which take longer to map.
bench: wasm-target $(VENV)/bench
	$(call need,rg,ripgrep)
	cargo build --release --locked --features unstoppable
	install -D $(MRHOST) target/bench/unstoppable
	cargo build --release --locked --bins --example stream
	install -D $(MRHOST) target/bench/mrhost
	install -D target/release/examples/stream target/bench/examples/stream
	cd guests && cargo build --release --locked --target wasm32-wasip2 --package own-wordcount --package greedy
	PYTHONPATH=tests $(VENV)/bin/python -m bench --mrhost target/bench/mrhost --unlimited target/bench/unstoppable \
		--data target/bench/data $(BENCH)

wasm-target:
	@test -d "$$(rustc --print target-libdir --target wasm32-wasip2)" || rustup target add wasm32-wasip2

$(NODE_MODULES): %node_modules/.package-lock.json: %package-lock.json
	cd ./$* && npm ci --ignore-scripts

$(VENV)/test: requirements-test.txt
$(VENV)/served: requirements-test.txt tests/served/requirements.txt
$(VENV)/cluster: requirements-test.txt tests/bench/requirements-hadoop.txt
$(VENV)/dist: requirements-dist.txt
$(VENV)/lint: requirements-lint.txt requirements-test.txt tests/bench/requirements.txt tests/served/requirements.txt
$(VENV)/bench: tests/bench/requirements.txt
$(VENV)/test $(VENV)/cluster $(VENV)/served $(VENV)/dist $(VENV)/lint $(VENV)/bench:
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet $(addprefix --requirement ,$^)
	touch $@
