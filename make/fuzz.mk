# `make fuzz` runs each harness of tests/fuzz under libFuzzer, ASan and UBSan.
#   make -j2 fuzz FUZZERS='perfdata text' FUZZ_SECONDS=600
# What a run learns stays in build/fuzz/corpus, and an input that fails goes to build/fuzz/found.
# To try one again:
#   FUZZ_PROGRAM=build/fuzz/program FUZZ_VALUES=build/fuzz/values build/fuzz/tests/fuzz/fuzz_NAME FILE

FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 60
FUZZ_PACKAGES := clang libclang-rt-dev libc++-dev libc++abi-dev llvm python3-pytest
# Interned strings last as long as a process, so -fork starts a fresh one now and then.
FUZZ_OPTIONS = -fork=1 -ignore_ooms=0 -ignore_timeouts=0 -timeout=20 -rss_limit_mb=2048 \
	-malloc_limit_mb=512 -max_total_time=$(FUZZ_SECONDS)
FUZZ_MAKE = $(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang \
	CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link -fsanitize-coverage-ignorelist=tests/fuzz/unguided.txt'

.PHONY: fuzz fuzz-programs

fuzz:
	@tools/packages.sh install $(BUILD_PACKAGES) $(FUZZ_PACKAGES)
	+@$(FUZZ_MAKE) $(PARALLEL) fuzz-programs
	+@$(FUZZ_MAKE) -k $(FUZZERS:%=fuzz-run-%)

fuzz-programs: $(FUZZERS:%=$(BUILD)/tests/fuzz/fuzz_%) $(BUILD)/program $(BUILD)/values
	@$(PYTHON) tests/fuzz/seeds.py $(BUILD)/corpus

$(BUILD)/program: tests/programs/known_split.c
	@mkdir -p $(@D)
	@gcc -O2 -g -o $@ $<

$(BUILD)/values: tests/programs/values/kinds.cpp
	@mkdir -p $(@D)
	@clang++ -std=c++20 -stdlib=libc++ -O2 -g -o $@ $<

$(BUILD)/tests/fuzz/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/fuzz/harness.o $(BUILD)/libhotline.a
	@$(LINK) -fsanitize=fuzzer

# These two stand in for a target's process.
$(BUILD)/tests/fuzz/fuzz_titles: LDLIBS += -Wl,--wrap=procfs_command_line
$(BUILD)/tests/fuzz/fuzz_unflushed: LDLIBS += -Wl,--wrap=pread

fuzz-run-%:
	@mkdir -p $(BUILD)/found
	@env -u DEBUGINFOD_URLS FUZZ_PROGRAM=$(BUILD)/program FUZZ_VALUES=$(BUILD)/values \
		$(BUILD)/tests/fuzz/fuzz_$* $(FUZZ_OPTIONS) \
		-artifact_prefix=$(BUILD)/found/$*- $(BUILD)/corpus/$* >$(BUILD)/$*.log 2>&1 \
		|| { tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(grep '^#' $(BUILD)/$*.log | tail -n 1)"

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
