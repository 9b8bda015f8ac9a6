BIN := .venv/bin
TOOLS := .tools/bin
LUA_FOLDERS := $(wildcard lua tests e2e)

.PHONY: help setup setup-runtime system system-runtime demo test lint lint-python lint-lua \
	format unit unit-lua unit-python fuzz e2e soak bench lock crds annotations
# apt and pip each want to run alone, and the scenarios want the cores.
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

demo: setup-runtime ## Run a proxy with slow backends and traffic, to look at
	$(BIN)/fairkeel demo

test: setup lint unit e2e ## Set up, then run every check

setup: system .venv/.dev .tools/.installed ## Install whatever is missing

setup-runtime: system-runtime .venv/.runtime

system:
	@scripts/install_packages.sh dev

system-runtime:
	@scripts/install_packages.sh runtime

# Debian's interpreter, unlike one in somebody's home folder, can be run by every user.
$(BIN)/pip:
	/usr/bin/python3 -m venv .venv

.venv/.runtime: pyproject.toml requirements-dev.lock | $(BIN)/pip
	@echo "Installing Fairkeel and its Python dependencies into .venv"
	$(BIN)/pip install --quiet --constraint requirements-dev.lock --editable .
	@touch $@

.venv/.dev: pyproject.toml requirements-dev.lock | $(BIN)/pip
	@echo "Installing Fairkeel and the Python packages in requirements-dev.lock into .venv"
	$(BIN)/pip install --quiet --constraint requirements-dev.lock --editable '.[dev]'
	@touch .venv/.runtime $@

.tools/.installed: scripts/install_tools.py | .venv/.dev
	$(BIN)/python scripts/install_tools.py .tools
	@touch $@

lint: lint-python lint-lua ## Check style, types and layers

lint-python:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-lua:
	luacheck --quiet $(LUA_FOLDERS)
	$(TOOLS)/stylua --check $(LUA_FOLDERS)
	$(TOOLS)/lua-language-server --check=lua --checklevel=Warning \
		--configpath="$(CURDIR)/.luarc.json" \
		--logpath="$(CURDIR)/.tools/luals/log" --metapath="$(CURDIR)/.tools/luals/meta"

format: ## Format all Python and Lua
	$(BIN)/ruff check --select I --fix --quiet .
	$(BIN)/ruff format .
	$(TOOLS)/stylua $(LUA_FOLDERS)

unit: unit-lua unit-python ## Run busted under LuaJIT, and pytest

unit-lua:
	luajit /usr/bin/busted

unit-python:
	$(BIN)/pytest -n 2 tests

fuzz: export FUZZ_SEED := $(or $(SEED),$(shell date +%s))
fuzz: export FUZZ_TIMES := $(or $(TIMES),30)
fuzz: ## Run the fuzz tests for longer, from a new seed (TIMES=30; SEED=n repeats a run)
	@echo "To repeat this run: make fuzz SEED=$$FUZZ_SEED TIMES=$$FUZZ_TIMES"
	luajit /usr/bin/busted tests/lua/fuzz
	$(BIN)/pytest -n 2 --timeout 0 tests/fuzz

# The scenarios mostly wait, so more of them can run than there are cores.
# They start Python hundreds of times, also where it is told to cache no bytecode.
e2e: ## Run the scenarios on real nginx and Redis
	$(BIN)/python -m compileall -q controlplane
	$(BIN)/pytest -n 4 --dist worksteal e2e

soak: setup ## Run three proxies through seeded faults for 10 minutes (SEED=n; QUICK=1 for one)
	$(BIN)/python -m e2e.soak $(if $(QUICK),--quick) $(if $(SEED),--seed $(SEED))

bench: setup ## Measure, and rewrite docs/benchmarks.md (ONLY=name; QUICK=1 for a smoke run)
	$(BIN)/python -m e2e.bench $(if $(QUICK),--quick) $(ONLY)

lock: ## Pin the newest Python packages that pyproject.toml allows
	scripts/lock.sh

crds: ## Rewrite the Kubernetes definitions from conf/config.schema.json
	$(BIN)/python scripts/make_crds.py

annotations: ## Rewrite docs/annotations.md from the table of annotations
	$(BIN)/python scripts/make_annotations.py
