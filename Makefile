PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile
WALKERS ?= 16384

.PHONY: demo test test-slow lint docs bench paper gallery calibration accuracy solving theories gpu-check gpu-inspect

demo: $(VENV)/installed
	$(BIN)/cljax solve u1_link beta=1 kappa=0.5 mu=1 --seed 1

test: $(VENV)/installed-test
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/installed-test
	$(PYTEST) -m slow

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed-docs
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet docs build/docs

bench: $(VENV)/installed-bench
	$(BIN)/python -m experiments.bench

paper: $(VENV)/installed
	$(BIN)/python -m experiments.paper --walkers $(WALKERS)

gallery calibration accuracy solving theories: $(VENV)/installed
	$(BIN)/python -m experiments.$@

# Installs nothing: it needs only a Python with jax, scipy, lazy_loader and cloudpickle, and nvcc.
gpu-check:
	$(PYTHON) -m experiments.gpu_check

# It has its own environment, since the counts depend on the versions of JAX and the CUDA tools.
gpu-inspect: build/gpu-inspect/installed
	JAX_PLATFORMS=cpu build/gpu-inspect/bin/python -m experiments.gpu_inspect

build/gpu-inspect/installed: pyproject.toml experiments/gpu_inspect/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable . --requirement $(lastword $^)
	touch $@

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
