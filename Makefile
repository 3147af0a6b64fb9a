PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN = $(VENV)/bin
DEMO = $(BIN)/python -m spinup.run sac --env HalfCheetah-v4 --steps 100000 --exp_name demo

.PHONY: demo test quick lint docs

# Exit status 75 means "saved, not finished".
demo: $(VENV)/installed
	$(DEMO) --max_time 300 || { [ $$? -eq 75 ] && echo "Train on:  make demo, or the command above without --max_time"; }
	@echo "Plot it:   $(BIN)/python -m spinup.run plot data/demo --out demo.png"
	@echo "Watch it:  $(BIN)/python -m spinup.run test_policy data/demo -d --video demo.gif"

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

quick: $(VENV)/installed-dev
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal -m "not slow"

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The variable hides the theme's notice that its support ends in May 2027; Zensical is to succeed it.
docs: $(VENV)/installed-dev
	$(BIN)/python tools/fill_docs.py
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo "Open build/site/index.html"

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))' || \
		{ echo "spinup needs Python 3.14. Install it, or say where it is: make PYTHON=/path/to/python3.14"; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
