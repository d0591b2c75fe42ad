PYTHON ?= python3
VENV ?= .venv
WORKERS ?= 2
BIN = $(VENV)/bin

.PHONY: run test test-slow lint

run: $(VENV)/installed
	mkdir -p results
	$(BIN)/spinsweep run workflows/ferromagnet.toml -o results/ferromagnet.zarr

test: $(VENV)/installed-test
	$(BIN)/pytest -n $(WORKERS)

test-slow: $(VENV)/installed-test
	$(BIN)/pytest -n $(WORKERS) -m slow

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

# The stem names an extra of pyproject.toml.
$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
