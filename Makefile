PYTHON ?= python3
BIN := .venv/bin
DEMO := outputs/demo_$(shell date +%Y-%m-%d_%H-%M-%S)

.PHONY: install demo test lint bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python train.py model=phon_gru model.layers=1,2,3 output_dir=$(DEMO) -m
	$(BIN)/phonvis report $(DEMO)

test: install
	$(BIN)/python -m pytest

# make bench CORPUS=Flickr8k/ ARGS="step --table rows.tsv"
bench: install
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	$(BIN)/python -m benchmarks $(ARGS) $(if $(CORPUS),--corpus "$(CORPUS)")

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
