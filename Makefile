PYTHON ?= python3
BIN := .venv/bin
DEMO := outputs/demo_$(shell date +%Y-%m-%d_%H-%M-%S)

.PHONY: install new-venv demo test lint bench

# The versions of pyproject.toml's requires-python.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
IDENTITY := import sys; print(sys.base_prefix, sys.version_info[:2])

# A working .venv stays, unless PYTHON= names another Python than the one that made it.
USABLE := $(shell test -e $(BIN)/pip && $(BIN)/python -c '$(SUPPORTED)' 2> /dev/null && echo yes)
ifneq ($(origin PYTHON),file)
ifneq ($(shell $(BIN)/python -c '$(IDENTITY)' 2> /dev/null),$(shell "$(PYTHON)" -c '$(IDENTITY)' 2> /dev/null))
USABLE :=
endif
endif

install: .venv/installed

.venv/installed: pyproject.toml $(if $(USABLE),,new-venv)
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@

new-venv:
	@"$(PYTHON)" -c '$(SUPPORTED)' 2> /dev/null || { \
		echo "phonvis needs Python 3.11, 3.12 or 3.13, and $(PYTHON) is $$("$(PYTHON)" -V 2> /dev/null || echo not found)."; \
		echo "Install one (from python.org, or on macOS: brew install python@3.13), then run:"; \
		echo "    make $(MAKECMDGOALS) PYTHON=python3.13"; \
		exit 1; } >&2
	"$(PYTHON)" -m venv --clear .venv

demo: install
	$(BIN)/python train.py model=phon_gru model.layers=1,2,3 output_dir=$(DEMO) -m
	$(BIN)/phonvis report $(DEMO)
	$(BIN)/python -m phonvis.sample_corpus $(DEMO)_swahili
	$(BIN)/phonvis lexicon $(DEMO)_swahili output_dir=$(DEMO)_draft data.speech_encoder=openai/whisper-tiny

test: install
	$(BIN)/python -m pytest

# The first release, which some benchmarks run beside.
build/release:
	mkdir -p build
	git archive --prefix=release/ --output=build/release.tar c8f84a2 phonvis conf
	tar -xf build/release.tar -C build
	rm build/release.tar

# make bench CORPUS=Flickr8k/ ARGS="step --table rows.tsv"
bench: install build/release
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	$(BIN)/python -m benchmarks $(ARGS) --release build/release $(if $(CORPUS),--corpus "$(CORPUS)")

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
