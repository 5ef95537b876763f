PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheels

demo: .venv/plain
	$(BIN)/paddycount demo --out demo

test: .venv/dev
	$(BIN)/pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheels: .venv/dev
	$(BIN)/python .ci/wheels.py

.venv/plain: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# Tests are held to one PyTorch release; the package itself accepts others.
.venv/dev: .venv/plain
	$(BIN)/pip install --quiet --editable ".[dev]" torch==2.13.0
	touch $@
