# Each target installs what it needs into .venv/ and .tools/. docs/contributing.md says what each is for.
PYTHON ?= python3
NOMAD ?= 1.11.3

VENV := .venv/bin
RUNTIME := .venv/.runtime-installed
DEV := .venv/.dev-installed
NODE_MODULES := preview/node_modules/.package-lock.json
PYTEST := $(VENV)/pytest
# With worksteal, neighbouring tests run in one process, and so share their builds and their Prometheus.
IN_PARALLEL := -n auto --maxprocesses 4 --dist worksteal
WITH_NOMAD := ALLOCGAUGE_TEST_NOMAD="$$(scripts/install-tool nomad=$(NOMAD))/nomad"

.PHONY: generate demo test test-quick test-matrices check golden bench compat test-tools prometheus
.PHONY: lab lab-short lab-nomad lab-docker lab-yarn lab-datadog lab-autoscaler record-nomad record-yarn record-datadog
.PHONY: record-timelines record-yarn-waiting lab-thanos preview test-drawn

generate: $(RUNTIME)
	$(VENV)/allocgauge generate

demo: prometheus
	$(VENV)/python -m scripts.demo demo-report.html

test: prometheus
	$(PYTEST) $(IN_PARALLEL) -m 'not matrix'

test-matrices: prometheus
	$(PYTEST) $(IN_PARALLEL) -m matrix

test-quick: prometheus
	$(PYTEST) $(IN_PARALLEL) -m 'not matrix' @tests/quick.txt

check: $(DEV)
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy
	$(VENV)/lint-imports --no-logo

golden: prometheus
	$(VENV)/python -m scripts.golden
	ALLOCGAUGE_REFRESH_SNAPSHOTS=1 $(PYTEST) --quiet tests/golden/test_command_text.py

preview: prometheus $(NODE_MODULES)
	npm --prefix preview run --silent build:page
	$(VENV)/python -m scripts.preview $(SCENES)

test-drawn: prometheus $(NODE_MODULES)
	npm --prefix preview run --silent build:read
	$(PYTEST) $(IN_PARALLEL) tests/lab/drawn

bench: prometheus
	$(VENV)/python -m benchmarks $(BENCH)

compat: prometheus
	PATH="$$(scripts/install-prometheus3):$$PATH" $(PYTEST) $(IN_PARALLEL) tests/semantics tests/alerting tests/incidents
	ALLOCGAUGE_TEST_SERVER="$$(scripts/install-tool victoria-metrics)/victoria-metrics" \
		$(PYTEST) $(IN_PARALLEL) tests/semantics tests/alerting/test_one_rule_each.py

test-tools: prometheus
	scripts/install-tool victoria-metrics prometheus-alertmanager systemd-analyze
	$(PYTEST) tests/lab/tools tests/lab/probe/test_victoria_metrics.py

lab: lab-nomad lab-docker lab-yarn lab-datadog

lab-short: prometheus
	$(WITH_NOMAD) $(PYTEST) tests/lab/nomad -k 'burner or redeploy or scaling_blocks or commands or job_files'
	$(PYTEST) tests/lab/yarn/test_short.py tests/lab/yarn/test_why.py

lab-nomad: prometheus
	$(WITH_NOMAD) $(PYTEST) tests/lab/nomad tests/lab/probe/test_nomad.py

lab-docker: prometheus
	scripts/install-tool docker
	$(WITH_NOMAD) $(PYTEST) tests/lab/docker

# The kerberos extra is built from source, and needs krb5-config: on Debian, libkrb5-dev.
lab-yarn: prometheus
	$(VENV)/pip install --quiet --editable '.[kerberos]'
	$(PYTEST) tests/lab/yarn tests/lab/probe/test_yarn.py

lab-datadog: prometheus
	$(PYTEST) tests/lab/datadog

lab-autoscaler: prometheus
	$(WITH_NOMAD) ALLOCGAUGE_TEST_AUTOSCALER="$(BIN)" $(PYTEST) -s tests/lab/autoscaler

lab-thanos: prometheus
	ALLOCGAUGE_TEST_THANOS="$(BIN)" $(PYTEST) tests/lab/thanos

record-nomad record-yarn record-datadog: record-%: prometheus
	$(if $(filter nomad,$*),$(WITH_NOMAD)) $(VENV)/python -m tests.lab.$*.record

record-yarn-waiting: $(DEV)
	$(VENV)/python -m tests.lab.yarn.waiting

record-timelines: $(DEV)
	for name in incidents near-misses outages endings; do \
		$(WITH_NOMAD) $(VENV)/python -m tests.lab.nomad.timelines $$name || exit; done

prometheus: $(DEV)
	@scripts/install-tool prometheus >/dev/null

$(RUNTIME): pyproject.toml
	$(PYTHON) -m venv .venv
	$(VENV)/pip install --quiet --editable .
	touch $@

$(DEV): $(RUNTIME)
	$(VENV)/pip install --quiet --editable '.[dev]'
	touch $@

$(NODE_MODULES): preview/package-lock.json
	npm --prefix preview ci --loglevel=error
