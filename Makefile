# Every target installs what it needs first, into .venv/ and .tools/. See docs/contributors/development.md.

# The Python that a new .venv is made from: a version, a range or a path. The system's comes first,
# because distributions build theirs with profile-guided optimisation and pyenv does not.
SYSTEM_PYTHON = $(shell /usr/bin/python3 -c \
	'import sys; sys.version_info >= (3, 11) and print(sys.executable)' 2>/dev/null)
PYTHON_VERSION ?= $(or $(SYSTEM_PYTHON),$(shell $(UV) python find --system '>=3.11' 2>/dev/null))
# Test files at once. Many of them mostly wait, for a clock or for a restart.
TEST_JOBS ?= 4
BIN := .venv/bin
UV := scripts/uv
PROGRAMS := scripts/install-programs
INSTALL := $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python \
	--constraints requirements.lock --editable .
COMPILE := $(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
	pyproject.toml --group dev
PRODUCT := .venv/.product-installed
PORTAL := .venv/.portal-installed
DEV := .venv/.dev-installed
WEB := clients/web
WEB_BUILT := services/gateway/cardclash_gateway/transport/http/static
NPM := $(WEB)/node_modules/.installed examples/typescript/node_modules/.installed \
	examples/portal/provider/node_modules/.installed

# First, because a program is only put there if the machine's own is missing or too old.
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: node help install run demo portal test chaos schedules bench lint format proto proto-check generate generate-check web web-check lock lock-check
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-15s %s\n", $$1, $$2 }' Makefile

install: $(DEV) ## Install the product and the development tools

run: $(PRODUCT) ## Start the local stack (ARGS="--port 0" passes options to `cardclash up`)
	@exec $(BIN)/cardclash up $(ARGS)

demo: $(PRODUCT) ## Play one narrated match
	@exec $(BIN)/cardclash demo $(ARGS)

portal: $(PORTAL) examples/portal/provider/node_modules/.installed ## Run the example portal, with a stack of its own
	@exec $(BIN)/python examples/portal/run.py $(ARGS)

test: $(DEV) $(NPM) ## Run the tests (ARGS passes options to pytest)
	@$(PROGRAMS) chromium docker-compose etcd grpcurl kubectl kubernetes kustomize minio openssl postgres
	@$(BIN)/python -m tests.support.unpack_servers
	$(BIN)/pytest -n $(TEST_JOBS) --dist loadfile --no-loadscope-reorder $(ARGS)

bench: $(PRODUCT) ## Compare CPU and latency with Colyseus, for about half an hour (ARGS=--help)
	@$(PROGRAMS) node22
	@$(MAKE) --silent bench/colyseus/node_modules/.installed
	$(BIN)/python bench/compare.py $(ARGS)

chaos: $(DEV) ## Play 20,000 paid matches through 400 faults (ARGS=--help lists the options)
	@$(BIN)/python -m tests.support.unpack_servers
	@$(BIN)/python -m tests.chaos $(ARGS)

schedules: $(DEV) ## Run the handlers under 2,000 seeded schedules of faults (ARGS=--help)
	@$(BIN)/python -m tests.schedule $(ARGS)

lint: $(DEV) ## Check style, types and import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(DEV) ## Format the Python and .proto files
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/buf format --write proto

proto: $(DEV) ## Generate the Python code for the .proto files
	$(BIN)/python scripts/generate_proto.py

proto-check: $(DEV) ## Lint the .proto files, check their generated code, and hold them against the releases
	$(BIN)/buf lint proto
	$(BIN)/buf format --diff --exit-code proto
	$(BIN)/python scripts/generate_proto.py --check
	$(BIN)/python -m tests.release.protos

generate: $(DEV) ## Generate the settings page, the dashboards and the deployments' NATS users
	$(BIN)/python scripts/generate_files.py

generate-check: $(DEV) ## Check that those are current
	$(BIN)/python scripts/generate_files.py --check

web: $(DEV) $(NPM) ## Format the web client's sources, and build it into the gateway's package
	cd $(WEB) && $(CURDIR)/$(BIN)/buf generate && npx biome check --write . \
		&& node build.mjs $(CURDIR)/$(WEB_BUILT)

web-check: $(DEV) $(NPM) ## Lint and type-check the web client, and check that its build is current
	cd $(WEB) && $(CURDIR)/$(BIN)/buf generate && npx biome ci --error-on-warnings . && npx tsc \
		&& node build.mjs dist
	@diff -rq $(WEB)/dist $(WEB_BUILT) \
		|| { echo 'The built web client is out of date: run `make web`' >&2; exit 1; }

lock: | $(BIN)/python ## Pin new dependencies in requirements.lock (ARGS=--upgrade moves the old ones too)
	$(COMPILE) --output-file requirements.lock $(ARGS)

lock-check: | $(BIN)/python ## Check that requirements.lock matches pyproject.toml
	@$(COMPILE) --constraints requirements.lock | diff requirements.lock - \
		|| { echo 'requirements.lock is out of date: run `make lock`' >&2; exit 1; }

node:
	@$(PROGRAMS) node

%/node_modules/.installed: %/package-lock.json | node
	@echo 'Installing the npm packages of $*' >&2
	@cd $* && rm -rf node_modules && npm ci --no-update-notifier --no-audit --no-fund --loglevel=error >/dev/null
	@touch $@

$(BIN)/python:
	@[ -n '$(PYTHON_VERSION)' ] || $(PROGRAMS) python
	@$(UV) venv --quiet --allow-existing --python '$(or $(PYTHON_VERSION),python3.12)' .venv

$(PRODUCT): pyproject.toml requirements.lock | $(BIN)/python
	@echo 'Installing the Python packages into .venv' >&2
	@$(INSTALL)
	@touch $@

$(PORTAL): pyproject.toml requirements.lock | $(BIN)/python
	@echo 'Installing the Python packages and those of the example portal into .venv' >&2
	@$(INSTALL) --group portal
	@touch $@ $(PRODUCT)

$(DEV): pyproject.toml requirements.lock | $(BIN)/python
	@echo 'Installing the Python packages and development tools into .venv' >&2
	@$(INSTALL) --group dev
	@touch $@ $(PRODUCT) $(PORTAL)
