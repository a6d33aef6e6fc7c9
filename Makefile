PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin

.PHONY: install demo test lint bench

install: $(VENV)/.installed

$(VENV)/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/abm run demo

test: install
	$(BIN)/pytest --numprocesses auto --dist loadgroup

# Each prints its rows of the manual's measured figures, and fails if a target is missed.
bench: install
	status=0; for name in speed feeds experience dashboard search environment; do $(BIN)/python -m benchmarks.$$name || status=1; done; exit $$status

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --package abm
