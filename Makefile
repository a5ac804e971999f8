PYTHON ?= python3
BIN := .venv/bin
NATIVE := CMakeLists.txt $(shell find $(wildcard csrc firmware_sim bindings models))

.PHONY: build demo test bench lint format clean

build: .venv/.built

.venv/.ready:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "scikit-build-core>=0.11" "pybind11>=3" "cffi>=1.17.1" cmake ninja
	touch $@

# An editable install keeps its old binary after a C edit, so this rule reinstalls.
.venv/.built: .venv/.ready pyproject.toml $(NATIVE)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m pip install --quiet --no-build-isolation --editable ".[test]"
	touch $@

test: build
	$(BIN)/python -m pytest $(ARGS)

lint: build
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy

include $(wildcard mk/*.mk)

clean:
	rm -rf .venv build dist
