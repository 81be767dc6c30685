PYTHON ?= python3
BIN := .venv/bin

.PHONY: figures test lint gallery benchmark

figures: .venv/.installed
	$(BIN)/prmlfig build

test: .venv/.installed-dev
	$(BIN)/pytest -q -n 2

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gallery: .venv/.installed
	$(BIN)/python docs/make_gallery.py

benchmark: .venv/.installed
	$(BIN)/python benchmarks/run.py

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q prmlfig
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
