PYTHON ?= python3
BIN := .venv/bin
HTTP_PORT ?= 8080
STUBS ?= service
TESTS ?= not slow

.PHONY: setup dev serve test lint bench docs proto pin clean

# All that it takes to answer. The engines compile when a question first needs them.
setup: .venv/.installed

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	touch $@

# Adds the tools of the tests and the checks, and compiles the engines ahead.
dev: .venv/.dev-installed

.venv/.dev-installed: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q service store
	@echo "Compiling the engines for this machine."
	$(BIN)/python -m differentia.app.warm_up
	touch $@

serve: setup
	$(BIN)/differentia serve --http-port $(HTTP_PORT)

# `make test TESTS=` runs the slow tests too.
test: dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 -m "$(TESTS)"

lint: dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: dev
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ONLY)

# Renews the reference, and the output that the docs' examples show.
docs: dev
	$(BIN)/python -m tests.manual.reference
	RENEW_DOCS=1 $(BIN)/pytest tests/manual

proto: dev
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=$(STUBS) --pyi_out=$(STUBS) --grpc_python_out=$(STUBS) \
		proto/differentia/v1/*.proto

# The versions that go into the container image.
pin: setup
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --upgrade --extra otel --extra postgres --python-version 3.11 --python-platform linux \
		--generate-hashes --no-annotate --custom-compile-command 'make pin' --output-file deploy/requirements.txt pyproject.toml

# Drops the compiled kernels too.
clean:
	find service store -name __pycache__ -prune -exec rm -r {} +
