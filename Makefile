PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run demo test lint faults bench openapi constraints

run: .venv/.runtime  ## Install and serve
	@$(BIN)/spendgate serve

demo: .venv/.x402  ## Play the story against a temporary gate and a local seller
	@$(BIN)/python examples/demo.py

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

faults: .venv/.dev  ## The long fault run; needs PostgreSQL and libfaketime
	$(BIN)/python -m tests.faults

bench: .venv/.dev  ## docs/performance.md says what it needs; ONLY names some of the benchmarks
	$(BIN)/python -m benchmarks $(ONLY)

openapi: .venv/.dev
	$(BIN)/python -m policy_service.api.app > openapi.yaml

constraints:  ## Pin the newest versions that pyproject.toml allows
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Spendgate needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/.x402: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[x402]'
	@touch $@ .venv/.runtime

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/.runtime .venv/.x402
