PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install -qq -r requirements.txt
# More workers than a small machine has cores, because most tests wait on a server.
TEST_WORKERS ?= 4
DEMO := .rowrelay/demo
TOO_OLD := rowrelay needs Python 3.11 or later. Name one: make PYTHON=python3.13

.PHONY: demo test lint bench simulate requirements install install-dev

# In a folder of its own, so that a clean start costs nobody their jobs' state.
demo: install
	@rm -rf $(DEMO) && mkdir -p $(DEMO) && $(BIN)/rowrelay init $(DEMO) >/dev/null
	ROWRELAY_JOBS=$(DEMO)/jobs.toml $(BIN)/rowrelay run emails --rows-per-slice 10
	@echo && sed 's/,[^,]*$$//' $(DEMO)/examples/emails.out.csv # without the stamp column

test: install-dev
	$(BIN)/pytest -n $(TEST_WORKERS) --dist worksteal

lint: install-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy src main.py deploy

bench: install-dev
	$(BIN)/python -m benchmarks

simulate: install-dev
	ROWRELAY_SCHEDULES=1000 $(BIN)/pytest -n $(TEST_WORKERS) --timeout 0 tests/simulation

# Keeps the pins that still fit. `make requirements UPGRADE=1` takes the newest of everything.
requirements: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" $(if $(UPGRADE),--upgrade) -o requirements.txt

install: .venv/.installed
install-dev: .venv/.installed-dev

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(INSTALL) -e .
	@touch $@

.venv/.installed-dev: pyproject.toml requirements.txt | $(BIN)/pip
	$(INSTALL) -e ".[dev]"
	@touch $@ .venv/.installed

# On its own, so that pins which no longer fit pyproject.toml cannot block their own repair.
$(BIN)/uv: | $(BIN)/pip
	$(BIN)/python -m pip install -qq uv

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "$(TOO_OLD)")'
	$(PYTHON) -m venv .venv
