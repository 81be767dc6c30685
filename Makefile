PYTHON ?= python3
BIN := .venv/bin
RECENT := import sys; sys.exit(sys.version_info < (3, 15))

.PHONY: figures test lint manual gallery benchmark

figures: .venv/.installed
	$(BIN)/prmlfig build

test: .venv/.installed-dev
	$(BIN)/pytest -q -n 2

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

manual: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 docs

gallery: .venv/.installed
	$(BIN)/python docs/make_gallery.py

benchmark: .venv/.installed
	$(BIN)/python benchmarks/run.py

.venv/.installed: pyproject.toml
	@$(PYTHON) -c '$(RECENT)' || { echo "prmlfig needs Python 3.15 or later; try: make PYTHON=python3.15" >&2; exit 1; }
	@$(BIN)/python -c 'import pip; $(RECENT)' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q prmlfig
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
