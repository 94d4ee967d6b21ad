PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint format node-packages bench lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q gatekeeper worker
	touch $@

demo: install
	$(BIN)/gatekeeper demo

test: install
	$(BIN)/pytest --numprocesses auto --dist worksteal $(PYTEST_ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# GitHub's schemas, axe-core and emulate. The tests that need them say so without them.
node-packages:
	cd tests && npm install --no-package-lock --no-audit --no-fund --ignore-scripts

bench: install
	$(BIN)/python -m benchmarks $(BENCH)

lock:
	uv pip compile --quiet --universal --no-header --python-version 3.11 --extra dev \
		pyproject.toml --output-file requirements-dev.txt
