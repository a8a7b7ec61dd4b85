# Each target builds what it needs in .venv. The machine needs only Python 3.11+ and make.
PYTHON ?= python3
# Modules are compiled as they are first imported, which is quicker only if that is kept.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check -c constraints.txt

.PHONY: demo up test thorough faults lint bench neighbours accuracy constraints

demo: .venv/.has-product
	$(BIN)/thetastream demo --once

up: .venv/.has-product
	$(BIN)/thetastream up

test: .venv/.has-test
	$(BIN)/python -m pytest -n 3 -m 'not thorough'

thorough: .venv/.has-test
	$(BIN)/python -m pytest -n 3 -m thorough

faults: .venv/.has-test
	$(BIN)/python -m tests.faults.run

lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.has-bench
	$(BIN)/python -m benchmarks

neighbours: .venv/.has-test
	$(BIN)/python -m benchmarks.neighbours

accuracy: .venv/.has-bench
	$(BIN)/python -m benchmarks.accuracy

# Run after changing the dependencies in pyproject.toml. Existing pins are kept where they fit.
constraints: | .venv/.created
	$(INSTALL) uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate pyproject.toml -o constraints.txt

.venv/.created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
		sys.exit("Python 3.11 or later is needed: name one, as in make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@touch $@

.venv/.has-product: pyproject.toml constraints.txt | .venv/.created
	$(INSTALL) -e .
	@touch $@

.venv/.has-%: pyproject.toml constraints.txt | .venv/.created
	$(INSTALL) -e '.[$*]'
	@touch $@
