PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin

# The demo has no dashboard, download or sensitivity analysis.
NOT_FOR_THE_DEMO = altair|ipyvue|pooch|requests|salib|solara|uvicorn
PIP = $(BIN)/pip install --disable-pip-version-check --constraint constraints.txt

# Without bytecode, every worker process would spend seconds on its imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint docs bench

install: $(VENV)/.installed

$(VENV)/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable '.[dev]'
	touch $@ $(VENV)/.demo

$(VENV)/.demo: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	sed -n '/^install_requires/,/^$$/s/^ \{1,\}//p' setup.cfg | grep -Ev '^($(NOT_FOR_THE_DEMO))' > $(VENV)/demo.txt
	$(PIP) --no-compile --requirement $(VENV)/demo.txt
	$(PIP) --no-deps --editable .
	touch $@

demo: $(VENV)/.demo
	$(BIN)/abm run demo

test: install
	$(BIN)/pytest --numprocesses auto --dist loadgroup

# Each prints its rows of the manual's measured figures, and fails if a target is missed.
bench: install
	status=0; for name in speed feeds sharp_feeds posts opinions experience dashboard search environment; do $(BIN)/python -m benchmarks.$$name || status=1; done; exit $$status

# The manual as a searchable site, in site/. `mkdocs serve` shows it.
docs: install
	$(BIN)/mkdocs build

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --package abm
