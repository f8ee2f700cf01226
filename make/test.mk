# Tests. TESTS=... narrows the end-to-end run, as in `make test-e2e TESTS='-k flame'`.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

TEST_PACKAGES := libcmocka-dev python3-pytest python3-pytest-xdist tmux procps
# What builds and runs the profiled programs.
TEST_PACKAGES += g++ clang lld mold rustc golang-go nodejs dwz xz-utils zstd debuginfod libc6-dbg \
	python3.11-dbg nlohmann-json3-dev gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user bolt-16 \
	openssl openjdk-17-jdk-headless sqlite3
TEST_PACKAGES += gfortran libc++-dev libc++abi-dev postgresql redis-server
# Where right answers come from, and what reads our output.
TEST_PACKAGES += linux-perf binutils llvm gdb protobuf-compiler golang-github-google-pprof-dev zsh \
	fish groff-base dpkg-dev git

# Small programs through which the end-to-end tests see one part of hotline on its own.
PART_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
TEST_TOOLS = $(PART_TOOLS) $(MANUALS)

THREAD_TESTS := tests/e2e/export/test_report.py tests/e2e/callchain/test_many_cores.py \
	$(patsubst %,tests/e2e/browser/test_%.py,browser_live probes_view annotate_view)

.PHONY: test test-packages test-programs test-unit test-e2e test-sanitized test-threads

test: test-packages
	@$(MAKE) --no-print-directory $(PARALLEL) test-programs
	@$(MAKE) --no-print-directory test-unit
	@$(MAKE) --no-print-directory test-e2e

test-packages:
	@tools/packages.sh install $(BUILD_PACKAGES) $(TEST_PACKAGES)

$(PART_TOOLS): %: %.o $(BUILD)/libhotline.a
	@$(LINK)

test-programs: $(BUILD)/hotline $(UNIT_TESTS) $(TEST_TOOLS)

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do timeout 120 $(EMULATOR) $$test; done

test-e2e: $(BUILD)/hotline $(TEST_TOOLS)
	HOTLINE=$(abspath $<) tools/run_tests.sh $(PYTHON) -n $(shell echo $$((2 * $$(nproc)))) $(TESTS)

# One guide needs sqlite with debug data, and its test skips until this has been made.
build/sqlite/sqlite3:
	@tools/packages.sh install gcc libc6-dev dpkg-dev tcl
	@tools/fetch_sqlite.sh $(@D) >/dev/null
	cd $(@D)/source && gcc -Og -g -w sqlite3.c shell.c -o ../sqlite3 -lm

test-sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' test

# The tests in which threads share the most.
test-threads: test-packages
	@$(MAKE) --no-print-directory $(PARALLEL) BUILD=$(BUILD)/threads CFLAGS='-O1 -g -fsanitize=thread' \
		TESTS='$(THREAD_TESTS)' TEST_TOOLS= test-e2e

-include $(PART_TOOLS:=.d)
