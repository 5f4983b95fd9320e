PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: quickstart setup test lint type format benchmark

quickstart: $(VENV)/.train  ## Install, train a 2-player policy and score it against every bot
	$(BIN)/gofish train

setup: $(VENV)/.dev  ## Install everything that a developer needs

test: $(VENV)/.dev
	$(BIN)/pytest -n 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

type: $(VENV)/.dev
	$(BIN)/mypy

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

benchmark: $(VENV)/.benchmark
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/footprint.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# A stamp for each extra, so that it is installed once and again when its requirements change.
$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	touch $@
