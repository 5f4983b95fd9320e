VENV ?= .venv
ifeq ($(OS),Windows_NT)
PYTHON ?= python
SCRIPTS := Scripts
else
PYTHON ?= python3
SCRIPTS := bin
endif
BIN := $(VENV)/$(SCRIPTS)
NEW_ENOUGH := -c "import sys; sys.exit(sys.version_info < (3, 11))"
PINS := constraints.txt
INSTALL := $(BIN)/python -m pip install --quiet --constraint $(PINS) $(PIP_FLAGS)

.PHONY: quickstart setup test test-browser test-quick test-integrations test-oldest lint type format docs docs-serve dist benchmark anew
.DELETE_ON_ERROR:

quickstart: $(VENV)/.train  ## Install, train a 2-player policy and score it against every bot
	$(BIN)/gofish train

setup: $(VENV)/.dev  ## Install everything that a developer needs

# Each worker takes one half of the tests, so that few of them load or compile the same things.
# Bytecode is kept, because many tests start a Python of their own.
PYTEST := PYTHONDONTWRITEBYTECODE= PYTHONPATH="$(CURDIR)/tests/startup" \
	$(BIN)/pytest -n 2 --dist worksteal

BROWSER_TESTS := tests/app/web/test_pages_in_a_browser.py

test: $(VENV)/.dev
	$(PYTEST) --ignore $(BROWSER_TESTS)

test-browser: $(VENV)/.dev  ## They need chromium on the PATH
	$(PYTEST) $(BROWSER_TESTS)

test-quick: $(VENV)/.dev  ## The tests that are not marked slow, in about a minute
	$(PYTEST) -m "not slow"

# RLlib and Tianshou hold other packages back, so they get an environment of their own. It is
# large and little of it is imported: bytecode is written on import, not on installing.
test-integrations:
	$(MAKE) PIP_FLAGS=--no-compile VENV=$(VENV)-integrations $(VENV)-integrations/.integrations
	PYTHONDONTWRITEBYTECODE= $(VENV)-integrations/$(SCRIPTS)/pytest -n 2 --dist loadfile tests/integrations

# docs/integrations.md gives the reason for each, which lies in the other library.
NOT_ON_OLDEST := \
	tests/env/envs/test_vector_env.py::test_gymnasium_wrappers_count_the_episodes \
	tests/env/envs/test_mask_in_info.py::test_pettingzoos_own_tests_pass \
	tests/released/test_released_sb3_zip.py \
	tests/train/test_training.py::test_lock_left_by_another_host_says_what_to_delete \
	tests/app/commands/test_export_command.py::test_released_zip_brings_its_own_rules \
	$(foreach case,tournament expert search, \
		"tests/released/test_released_results.py::test_seeded_results_stay[$(case)]")

test-oldest:  ## Test on the oldest versions that pyproject.toml allows
	$(MAKE) PIP_FLAGS=--no-compile VENV=$(VENV)-oldest PINS=constraints-oldest.txt $(VENV)-oldest/.test
	PYTHONDONTWRITEBYTECODE= $(VENV)-oldest/$(SCRIPTS)/pytest -n 2 --ignore tests/jax_engine -k "not jax" $(addprefix --deselect ,$(NOT_ON_OLDEST))

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

type: $(VENV)/.dev
	$(BIN)/mypy

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(VENV)/.docs  ## Build the manual into site/; a warning is an error
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

docs-serve: $(VENV)/.docs  ## Serve the manual on this machine, and rebuild it on each edit
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs serve

dist: $(VENV)/.dev  ## Build the wheel and the source archive into dist/, and check them
	$(BIN)/python -m build
	$(BIN)/twine check --strict dist/*

benchmark: $(VENV)/.dev
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/footprint.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/every_ask.py
	$(BIN)/python benchmarks/jax_speed.py

# The environment is made anew if its Python is too old or gone.
$(VENV)/pyvenv.cfg: $(shell $(BIN)/python $(NEW_ENOUGH) 2>/dev/null || echo anew)
	@$(PYTHON) $(NEW_ENOUGH) || { \
		echo "$(PYTHON) is not Python 3.11 or newer: name one, as in make PYTHON=python3.12" >&2; \
		exit 1; }
	$(PYTHON) -m venv $(if $(wildcard $@),--clear) $(VENV)

# A stamp for each extra, so that it is installed once and again when its requirements change.
$(VENV)/.%: pyproject.toml constraints.txt $(PINS) $(VENV)/pyvenv.cfg
	$(INSTALL) --editable ".[$*]"
	touch $@
