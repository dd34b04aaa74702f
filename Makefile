# Tests and lints use the release profile, so that one build of the dependencies serves everything.
CARGO_FLAGS := --release --locked
VENV := target/python

.PHONY: build demo weights test bench evaluate replay fleet selection openapi setup
.PHONY: lto dist drill soak conformance lint-packaging

build: setup
	cargo build $(CARGO_FLAGS)

demo: build
	scripts/demo.sh

weights: build
	target/release/tracecast weights

test: setup $(VENV)/lint $(VENV)/grpc $(VENV)/interface
	scripts/install-packages.sh prometheus openssl chromium
	cargo fmt --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- --deny warnings
	$(VENV)/bin/ruff check --quiet benches tests
	$(VENV)/bin/ruff format --check --quiet benches tests
	$(VENV)/bin/mypy --config-file benches/mypy.ini benches
	cargo test $(CARGO_FLAGS)

lto: setup
	cargo build --profile lto --locked

dist: lto
	scripts/dist.sh

drill: setup
	scripts/drill.sh

soak: build
	python3 benches/soak.py $(MINUTES)

conformance: build $(VENV)/conformance
	$(VENV)/bin/python benches/conformance.py

lint-packaging: $(VENV)/packaging
	command -v cargo-deny > /dev/null || cargo install --locked cargo-deny
	cargo deny check --config config/deny.toml licenses
	$(VENV)/bin/shellcheck scripts/*.sh .ci/run
	$(VENV)/bin/hadolint docker/Dockerfile
	$(VENV)/bin/kubernetes-validate --strict docker/kubernetes/api.yaml docker/kubernetes/worker.yaml

bench: lto $(VENV)/bench
	scripts/install-packages.sh wrk
	PROFILE=lto $(VENV)/bin/python benches/run.py $(if $(DATA),--data "$(DATA)") $(ONLY)

evaluate: build
	python3 benches/evaluate.py "$(DATA)" $(ONLY)

replay: build
	python3 benches/replay.py "$(DATA)" $(ONLY)

fleet: build
	scripts/install-packages.sh prometheus
	python3 benches/fleet.py

selection: build
	python3 benches/selection.py "$(DATA)"

openapi: build
	target/release/tracecast openapi > openapi/openapi.json

setup:
	@scripts/install-packages.sh
	@scripts/install-libtorch.sh

$(VENV)/%: benches/requirements-%.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
