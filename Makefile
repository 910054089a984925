PYTHON ?= python3
BIN := .venv/bin

.PHONY: check-install demo test test-browser test-deferred stress lint bench notebooks check-notebooks

demo: .venv/.installed
	$(BIN)/python examples/digits.py

test: .venv/.installed
	$(BIN)/python -m pytest -q -n auto

# The same tests, with every operation deferred from the first step on.
test-deferred: .venv/.installed
	$(BIN)/python -m pytest -q -n auto --defer

# Tries each action of ag.explore in Chromium: the one on the PATH, or CHROMIUM=path. If there is
# none, it installs Debian's.
CHROMIUM ?= chromium
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
test-browser: .venv/.browser-installed
	command -v "$(CHROMIUM)" || { $(SUDO) apt-get update -qq && \
		$(SUDO) apt-get install -qq --yes --no-install-recommends chromium; }
	CHROMIUM="$(CHROMIUM)" $(BIN)/python -m pytest -q tests/browser/test_*.py

# The random graphs take about two hours of processor time. For a part, from another seed:
# make stress SEED=500000 ARGS="random_graphs --rounds 1000".
stress: .venv/.installed
	$(BIN)/python -m tests.stress $(ARGS)

# Installs a wheel and a git URL into clean environments, with the oldest and newest dependencies.
check-install: .venv/.installed
	$(BIN)/python scripts/check_install.py $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# JupyterLab hides saved drawings until their notebook is trusted.
notebooks: .venv/.notebooks-installed
	$(BIN)/jupyter-trust notebooks/[1-9]_*.ipynb
	$(BIN)/jupyter-lab notebooks/1_values.ipynb --ServerApp.root_dir=. $(ARGS)

# Runs every cell, with its assertions, and saves nothing. The matrices are small, and on a busy
# machine BLAS's threads only wait for each other.
check-notebooks: .venv/.installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/jupyter-execute --timeout=300 notebooks/*.ipynb

# For example: make bench ARGS="--rows tiny --libraries valuegrad,jax". See ARGS=--help.
# SEED=n picks the generated workloads, and MNIST=path names the file for the whole-process row.
# SAVE=path keeps the figures, for benchmarks/chart.py.
# The two variables, which some machines set, hold NumPy's products to a slower kernel.
UNSET := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE
bench: .venv/.installed .venv-peers/.installed
	$(UNSET) $(BIN)/python benchmarks/run.py $(if $(SAVE),--save "$(SAVE)") $(ARGS)
	$(if $(ARGS),,$(UNSET) $(BIN)/python benchmarks/processes.py --mnist "$(MNIST)")
	$(if $(ARGS),,$(UNSET) $(BIN)/python benchmarks/whole_loops.py)

.venv/.installed: pyproject.toml setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

.venv/.notebooks-installed: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable ".[notebooks]"
	touch $@

.venv/.browser-installed: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable ".[browser-tests]"
	touch $@

.venv-peers/.installed: benchmarks/requirements-peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	touch $@
