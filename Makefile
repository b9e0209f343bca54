# Each target does its own set-up. Pass options with ARGS, as in `make serve ARGS="--port 8080"`.

PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL := $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq --no-install-recommends
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraints constraints.txt

.PHONY: install serve test test-installs lint bench openapi constraints kernels redis test-programs

install: .venv/installed

serve: .venv/installed redis
	@exec $(BIN)/dynascope serve $(ARGS)

# Three test workers, because the service's tests often wait.
test:
	@$(MAKE) --no-print-directory --jobs 3 .venv/installed-test kernels test-programs
	PATH="$(CURDIR)/$(BIN):$$PATH" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

# The client installed alone, then the tests on the lowest versions that pyproject.toml allows.
test-installs: test-programs
	$(BIN)/uv venv --quiet --clear .venv/client
	$(BIN)/uv pip install --quiet --python .venv/client --resolution lowest-direct ./client
	.venv/client/bin/python -I -c "import dynascope_client; dynascope_client.Client()"
	$(BIN)/uv pip compile --quiet --no-annotate --resolution lowest-direct pyproject.toml > .venv/lowest.txt
	$(BIN)/uv venv --quiet --clear .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --overrides .venv/lowest.txt --editable . --group test
	export NUMBA_CACHE_DIR="$(CURDIR)/.venv/lowest/kernels" PATH="$(CURDIR)/.venv/lowest/bin:$(CURDIR)/$(BIN):$$PATH" \
		OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 && dynascope compile && pytest $(ARGS)

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports

bench: .venv/installed-test .venv/installed-bench kernels redis
	$(BIN)/python -m benchmarks $(ARGS)

openapi: .venv/installed
	$(BIN)/python -m dynascope_api > openapi/openapi.json

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --no-annotate --no-header pyproject.toml --group test --group lint \
		| grep -E '^(numba|numpy|pandas|scikit-learn|scipy)==' > .venv/numerics.txt
	$(BIN)/uv pip compile --quiet --no-annotate --no-header pyproject.toml --group test --group lint \
		--group bench --overrides .venv/numerics.txt > constraints.txt

# Gives way to the build of a test's peer, which has one thread and takes longer.
kernels: .venv/installed
	@nice $(BIN)/dynascope compile

# With a conda installer on PATH, `dynascope serve` fetches Redis itself.
redis:
ifndef DYNASCOPE_REDIS_URL
	@for found in redis-server valkey-server micromamba mamba conda; do \
		command -v $$found >/dev/null && exit; done; \
	if command -v brew >/dev/null; then brew install redis; else $(APT_INSTALL) redis-server; fi
endif

# The tests fetch their other programs from conda-forge. Debian's are only unpacked, because
# installing them would start servers that listen on the network.
unpack = command -v $(2) >/dev/null || [ -x $(BIN)/$(2) ] || ! command -v apt-get >/dev/null || { \
	cd .venv && { apt-get download -qq $(1) || { $(SUDO) apt-get update -qq && apt-get download -qq $(1); }; } && \
	dpkg-deb --fsys-tarfile $(1)_*.deb | tar -x -C bin --strip-components=3 ./usr/bin/$(2); }

test-programs: redis | $(BIN)/uv
	@command -v chromium >/dev/null || ! command -v apt-get >/dev/null || { $(APT_INSTALL) chromium; }
	@[ -n "$$(fc-list ':charset=6e29 c628')" -a -n "$$(fc-list :charset=924)" ] || ! command -v apt-get >/dev/null || { \
		$(APT_INSTALL) fonts-noto-core fonts-wqy-microhei; }
	@$(call unpack,prometheus,promtool)
	@$(call unpack,prometheus-alertmanager,prometheus-alertmanager)
	@# Debian's Alertmanager reads its default templates from this one place.
	@[ -d /usr/share/prometheus/alertmanager -o ! -x $(BIN)/prometheus-alertmanager ] || \
		dpkg-deb --fsys-tarfile .venv/prometheus-alertmanager_*.deb | \
		$(SUDO) tar -x -C / --wildcards './usr/share/prometheus/alertmanager/*.tmpl'
	@$(call unpack,victoria-metrics,vmagent)

$(BIN)/uv:
	$(PYTHON) -m venv .venv || { $(APT_INSTALL) python3-venv && $(PYTHON) -m venv .venv; }
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Dynascope into .venv"
	@$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q shared services client cli
	@touch $@

# Overrides, because one benchmark peer asks for an older numba than the one it is raced on.
.venv/installed-%: .venv/installed
	$(INSTALL) --overrides constraints.txt --group $*
	@touch $@
