# Not 3.15, for which onnxruntime has no build yet.
PREFERRED := python$(file <.python-version)
PYTHON ?= $(if $(shell command -v $(PREFERRED)),$(PREFERRED),python3)
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check --constraint conf/constraints.txt
# On all cores, unlike pip. Where Python may write no bytecode, every start would compile again.
COMPILE := $(BIN)/python -m compileall -qq -j0 .venv/lib dpa udfs jobs || true
PINS := pyproject.toml conf/constraints.txt .python-version
# Named after the interpreter, so that another PYTHON builds the packed environment again.
PACKED := build/environment/.installed-$(firstword $(shell { command -v $(PYTHON); $(PYTHON) -V; } 2>&1 | cksum))
SERVERS := $(or $(DPA_SERVERS),.servers)
MINIO := $(SERVERS)/minio/bin/minio
TRINO := $(SERVERS)/trino/opt/trino-server
GECKODRIVER := $(SERVERS)/geckodriver/bin/geckodriver
OLDEST := $(SERVERS)/oldest/bin

.PHONY: setup demo test lint setup-objects test-objects test-browser test-cluster test-athena \
	test-firefox test-install servers dist experiments bench has-python has-java has-micromamba
.DELETE_ON_ERROR:

setup: .venv/.installed
	@echo "Installed $(BIN)/dpa"

demo: has-java .venv/.installed demo/archive/truth.csv
	rm -rf demo/results
	$(BIN)/dpa scan demo/archive/videos --out demo/results --engine spark
	$(BIN)/dpa events demo/results

test: has-java .venv/.dev
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup-objects: .venv/.objects

test-objects: .venv/.dev .venv/.objects
	$(BIN)/pytest -m objects $(ARGS)

test-browser: .venv/.dev
	@{ command -v chromium || command -v chromium-browser; } >/dev/null || \
		{ echo "These tests need Chromium on PATH, e.g. apt-get install chromium" >&2; exit 1; }
	$(BIN)/pytest -m browser $(ARGS)

test-firefox: .venv/.dev $(GECKODRIVER)
	DPA_REQUIRE_SERVERS=1 $(BIN)/pytest -m firefox $(ARGS)

test-cluster: has-java .venv/.dev $(MINIO) $(OLDEST)/spark-submit dist
	$(OLDEST)/pip install --quiet --no-deps --force-reinstall dist/*.whl
	DPA_REQUIRE_SERVERS=1 $(BIN)/pytest -m cluster $(ARGS)

test-athena: .venv/.dev $(MINIO) $(TRINO)
	DPA_REQUIRE_SERVERS=1 $(BIN)/pytest -m athena $(ARGS)

test-install: .venv/.dev dist
	$(BIN)/pytest -m install $(ARGS)

servers: $(MINIO) $(TRINO)

# The packed environment leaves pyspark out: executors must use their cluster's own.
dist: .venv/.dev $(PACKED)
	rm -rf dist build/lib
	$(BIN)/python -m build --quiet --wheel
	build/environment/bin/python $(INSTALL) --no-deps --force-reinstall dist/*.whl
	$(BIN)/venv-pack --quiet -p build/environment --compress-level 1 -o dist/environment.tar.gz
	cp jobs/scan.py conf/spark.properties conf/submit.sh dist/
	chmod a+r dist/*
	@ls dist/*

experiments: .venv/.dev
	$(BIN)/python -m tests.benchmarks.paper $(ARGS)

bench: has-java .venv/.dev .venv-peers/.installed
	$(BIN)/python -m tests.benchmarks.speed $(ARGS)

.venv/.installed: $(PINS) | has-python
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --no-compile --editable '.[onnx]'
	@$(COMPILE)
	@touch $@

.venv/.dev: .venv/.installed
	$(BIN)/python $(INSTALL) --no-compile --editable '.[dev]'
	@$(COMPILE)
	@touch $@

.venv/.objects: .venv/.installed
	$(BIN)/python $(INSTALL) --no-compile --editable '.[objects]'
	@$(COMPILE)
	@touch $@

# DVR-Scan needs other versions of numpy and OpenCV.
.venv-peers/.installed: | has-python
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet dvr-scan-headless==1.8.2.1
	@touch $@

$(PACKED): $(PINS) | has-python
	$(PYTHON) -m venv --clear build/environment
	$(PYTHON) -c 'import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
		print(*project["dependencies"], *project["optional-dependencies"]["onnx"], sep="\n")' \
		| grep -v '^pyspark' > build/requirements.txt
	build/environment/bin/python $(INSTALL) --requirement build/requirements.txt
	@touch $@

demo/archive/truth.csv: tests/demo_archive.py | .venv/.installed
	rm -rf demo/archive
	$(BIN)/python -m tests.demo_archive demo/archive

$(MINIO):
	@$(MAKE) --no-print-directory has-micromamba
	micromamba create --yes --quiet -p $(abspath $(SERVERS))/minio -c conda-forge minio-server=2025.01.20

$(TRINO):
	@$(MAKE) --no-print-directory has-micromamba
	micromamba create --yes --quiet -p $(abspath $(SERVERS))/trino -c conda-forge trino-server=434 openjdk=17

$(GECKODRIVER):
	@$(MAKE) --no-print-directory has-micromamba
	micromamba create --yes --quiet -p $(abspath $(SERVERS))/geckodriver -c conda-forge geckodriver=0.37.1

# The oldest Python and Spark that are supported, as on EMR 7.
$(OLDEST)/spark-submit: pyproject.toml
	@$(MAKE) --no-print-directory has-micromamba
	micromamba create --yes --quiet -p $(abspath $(SERVERS))/oldest -c conda-forge python=3.11 pip
	$(OLDEST)/pip install --quiet . pyspark==3.5.10

has-python:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null || { \
		echo "dpa needs Python 3.11 to 3.14, and $(PYTHON) is: $$($(PYTHON) --version 2>&1)." >&2; \
		echo "Name another, e.g. make PYTHON=$(PREFERRED)" >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ echo "$(PYTHON) cannot make environments: apt-get install python3-venv" >&2; exit 1; }

has-java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version 2>&1 | grep -Eq 'version "(1[7-9]|[2-9][0-9])' || { \
		echo "Spark needs Java 17 or later, e.g. apt-get install default-jre-headless." >&2; \
		echo "Without Java: make setup, then $(BIN)/dpa scan --engine local" >&2; exit 1; }

has-micromamba:
	@command -v micromamba >/dev/null || \
		{ echo "The test servers come from conda-forge: install micromamba first." >&2; exit 1; }
