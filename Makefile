MRHOST := target/release/mrhost
WASM := target/guests/wasm32-wasip2/release
JOBS := $(notdir $(wildcard guests/jobs/*))
VENV := target/venv

.PHONY: build demo test lint bench wasm-target

# The binary, with the bundled jobs inside it and at guests/NAME.wasm.
build: wasm-target
	cargo build --release --locked
	@for job in $(JOBS); do cp $(WASM)/$$(echo $$job | tr - _).wasm guests/$$job.wasm; done

demo: build
	$(MRHOST) run guests/max.wasm data/numbers.txt

# Everything uses the release profile, so that wasmtime is compiled once.
test: build
	cargo test --release --locked
	cd guests && cargo test --locked --package mrhost-sdk

lint: wasm-target $(VENV)/lint
	cargo fmt --all --check
	cd guests && cargo fmt --all --check
	cargo clippy --release --locked --all-targets -- -D warnings
	cd guests && cargo clippy --release --locked --target wasm32-wasip2 -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

# BENCH passes flags on, as in BENCH='--group core'.
bench: build $(VENV)/bench
	cd guests && cargo build --release --locked --target wasm32-wasip2 --package own-wordcount
	PYTHONPATH=tests $(VENV)/bin/python -m bench --mrhost $(MRHOST) --data target/bench/data $(BENCH)

wasm-target:
	@test -d "$$(rustc --print target-libdir --target wasm32-wasip2)" || rustup target add wasm32-wasip2

$(VENV)/lint: requirements-lint.txt tests/bench/requirements.txt
$(VENV)/bench: tests/bench/requirements.txt
$(VENV)/lint $(VENV)/bench:
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet $(addprefix --requirement ,$^)
	touch $@
