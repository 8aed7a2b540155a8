# Checks of the built package, and of other versions and systems than the developer's own. They run on x86-64 Linux,
# and keep their environments in build/. Other Pythons and Rusts come from conda-forge, through micromamba.

BUILD := $(CURDIR)/build
LOWEST_PYTHON ?= $(BUILD)/python-3.11/bin/python
NEWEST_PYTHON ?= $(BUILD)/python-3.15/bin/python
LOWEST_RUST := $(shell sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
CROSS_RUST := 1.94
ARM := aarch64-unknown-linux-gnu
CHECKED := aarch64-apple-darwin x86_64-pc-windows-msvc

CONDA := micromamba create --quiet --yes --override-channels --channel conda-forge --prefix
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT := $(SUDO) apt-get update -qq && $(SUDO) apt-get install -qq -y --no-install-recommends
UV := $(BIN)/uv --quiet
TESTS ?= tests --pyargs cirus

.PHONY: wheel wheel-check source-check test-lowest test-newest test-arm cross-check workflow-check weka

$(BIN)/maturin $(BIN)/auditwheel $(BIN)/uv: | $(BIN)/python
	$(BIN)/pip install --quiet $(@F)

wheel: | $(BIN)/maturin
	rm -rf $(BUILD)/wheel
	$(BIN)/maturin build --release --interpreter $(BIN)/python --out $(BUILD)/wheel

# Installs $(1) with only its required dependencies, and runs the main job away from the checkout.
define install-and-run
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(PYTHON) -m venv "$$scratch/venv"; \
	"$$scratch/venv/bin/pip" install --quiet $(1); \
	cd "$$scratch"; venv/bin/python "$(CURDIR)/tests/check_install.py"
endef

wheel-check: wheel | $(BIN)/auditwheel
	$(BIN)/auditwheel show $(BUILD)/wheel/*.whl
	$(call install-and-run,$(BUILD)/wheel/cirus-*-abi3-manylinux*.whl)

# The two builds share their compiled dependencies. The git URL gives the last commit, not the working tree.
source-check: export CARGO_TARGET_DIR := $(BUILD)/source-target
source-check: | $(BIN)/maturin
	rm -rf $(BUILD)/sdist
	$(BIN)/maturin sdist --out $(BUILD)/sdist
	$(call install-and-run,$(BUILD)/sdist/cirus-*.tar.gz)
	$(call install-and-run,"git+file://$(CURDIR)@$$(git rev-parse HEAD)")

# Runs the suite on the wheel, in a new environment $(1) with the Python $(2) and uv's options $(3).
define test-versions
	$(UV) venv --clear --python $(2) $(BUILD)/$(1)
	$(UV) pip install --python $(BUILD)/$(1) $(3) --requirement pyproject.toml --extra test
	$(UV) pip install --python $(BUILD)/$(1) --no-deps $(BUILD)/wheel/*.whl
	$(BUILD)/$(1)/bin/pytest -q -n auto --dist loadfile $(TESTS)
endef

test-lowest: wheel | $(BIN)/uv $(LOWEST_PYTHON)
	$(call test-versions,lowest,$(LOWEST_PYTHON),--resolution lowest-direct)

# imbalanced-learn, which only the tests need, would hold scikit-learn back.
test-newest: wheel | $(BIN)/uv $(NEWEST_PYTHON)
	echo scikit-learn > $(BUILD)/overrides.txt
	$(call test-versions,newest,$(NEWEST_PYTHON),--overrides $(BUILD)/overrides.txt)

$(BUILD)/python-%/bin/python:
	$(CONDA) $(BUILD)/python-$* python=$*

# Arm, under emulation. It is built with the lowest Rust that is declared, so this checks that too.
QEMU := qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu
ARM_PYTHON := HYPOTHESIS_PROFILE=emulated OPENBLAS_NUM_THREADS=1 PYTHONPATH=$(BUILD)/arm-packages \
	$(QEMU) $(BUILD)/arm-python/bin/python
ARM_CARGO := PATH="$(BUILD)/arm-rust/bin:$$PATH" CARGO_TARGET_DIR=$(BUILD)/arm-target \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="$(QEMU)"
ARM_TESTS ?= tests/test_graph.py tests/test_rules.py tests/test_cirus.py tests/test_tables.py tests/test_roles.py

ARM_TOOLS := /usr/bin/qemu-aarch64 /usr/bin/aarch64-linux-gnu-gcc
INSTALL_FOR_TESTS := $(UV) pip install --python $(BIN)/python --compile-bytecode \
	hypothesis imbalanced-learn pandas polars pytest

test-arm: wheel | $(BUILD)/arm-rust $(BUILD)/arm-python $(BIN)/uv $(ARM_TOOLS)
	$(ARM_CARGO) cargo test --quiet --release --locked --target $(ARM) -p cirus-core --lib --tests
	rm -rf $(BUILD)/arm-wheel $(BUILD)/arm-packages $(BUILD)/native-packages
	$(ARM_CARGO) $(BIN)/maturin build --release --target $(ARM) --out $(BUILD)/arm-wheel
	$(INSTALL_FOR_TESTS) --target $(BUILD)/arm-packages $(BUILD)/arm-wheel/*.whl \
		--python-version 3.11 --python-platform aarch64-manylinux_2_36
	$(ARM_PYTHON) -m pytest -q $(ARM_TESTS)
	$(ARM_PYTHON) tests/saved_models.py check tests/files/format_1
	$(INSTALL_FOR_TESTS) --target $(BUILD)/native-packages $(BUILD)/wheel/*.whl
	PYTHONPATH=$(BUILD)/native-packages $(BIN)/python tests/print_rows.py > $(BUILD)/native-rows.txt
	$(ARM_PYTHON) tests/print_rows.py > $(BUILD)/arm-rows.txt
	diff $(BUILD)/native-rows.txt $(BUILD)/arm-rows.txt

$(ARM_TOOLS):
	$(APT) qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross

$(BUILD)/arm-rust:
	$(CONDA) $@ rust=$(LOWEST_RUST) rust-std-$(ARM)=$(LOWEST_RUST)

$(BUILD)/arm-python:
	$(CONDA) $@ --platform linux-aarch64 python=3.11

# The allocator is C, which needs each system's own SDK. A check links nothing, so its build script is skipped.
cross-check: | $(BUILD)/cross-rust
	PATH="$(BUILD)/cross-rust/bin:$$PATH" CARGO_TARGET_DIR=$(BUILD)/cross-target PYO3_NO_PYTHON=1 \
	cargo check --workspace --all-targets --locked \
		$(foreach target,$(CHECKED),--target $(target) --config 'target.$(target).mimalloc.rustc-link-lib=[]')

$(BUILD)/cross-rust:
	$(CONDA) $@ rust=$(CROSS_RUST) $(CHECKED:%=rust-std-%=$(CROSS_RUST))

# The ARFF tests ask Weka itself, and skip that where it is not installed.
weka: /usr/share/java/weka.jar

/usr/share/java/weka.jar:
	$(APT) weka

workflow-check: $(BUILD)/actionlint
	PATH="$</bin:$$PATH" actionlint

$(BUILD)/actionlint:
	$(CONDA) $@ actionlint shellcheck
