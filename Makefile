PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# With the folders, so that removing a file rebuilds too; "/." keeps them apart from targets.
NATIVE := CMakeLists.txt $(shell find csrc/. firmware_sim/. bindings/. models/.)
MODULES := .venv/.modules-$(firstword $(shell find pyh2ad -name '*.py' | sort | cksum))
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: build demo test accuracy bench lint format clean

build: .venv/.built

.venv/.ready:
	$(PYTHON) -m venv .venv
	$(PIP) --upgrade pip "scikit-build-core>=0.11" "pybind11>=3" "cffi>=1.17.1" cmake ninja
	touch $@

# An editable install lists each module's file, so it is stale once a module moves.
$(MODULES): | .venv/.ready
	rm -f .venv/.modules-*
	touch $@

# An editable install keeps its old binary after a C edit, so this rule installs again.
.venv/.built: .venv/.ready pyproject.toml $(NATIVE) $(MODULES)
	$(PIP) --no-build-isolation --editable ".[test]"
	touch $@

# .venv/.extra-NAME stands for the packages of that extra in pyproject.toml.
.venv/.extra-%: pyproject.toml | build
	$(PIP) --no-build-isolation --editable ".[$*]"
	touch $@

demo: build
	mkdir -p build/demo
	$(BIN)/pyh2ad simulate build/demo/scene.sigmf-meta --force --seed 1 --blocks 5 \
	    --subarray-sizes 7,11,13 --subarrays 16 --code wide --angles=-12.5,41 --snr-db -5
	$(BIN)/pyh2ad estimate build/demo/scene.sigmf-meta
	$(BIN)/pyh2ad-hil

test: build
	$(BIN)/python -m pytest $(ARGS)

accuracy: build
	$(BIN)/python -m pytest -m accuracy --full -s $(ARGS)

# The baseline runs on one thread, with the kernels that OpenBLAS would choose by itself.
bench: .venv/.extra-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
	    $(BIN)/python -m pytest tests/benchmarks --benchmark-quiet $(ARGS)

C_FILES = $(shell git ls-files '*.[ch]' '*.[ch]pp')

lint: .venv/.extra-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)

format: .venv/.extra-lint
	$(BIN)/ruff check --fix
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(C_FILES)

clean:
	rm -rf .venv build dist

include $(wildcard mk/*.mk)
