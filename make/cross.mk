# `make test-aarch64`: cross-build, and run the unit tests and the tests of recordings under
# qemu-user. The emulator has neither perf events nor ptrace, so nothing live is tested.

CROSS := $(BUILD)/aarch64
SYSROOT := $(abspath $(CROSS)/sysroot)
CROSS_PACKAGES := gcc-aarch64-linux-gnu qemu-user
CROSS_LIBRARIES = $(filter-out gcc,$(BUILD_PACKAGES)) libcmocka-dev
# Debian's cross compiler looks beside itself first; -B puts the sysroot's C library before that.
CROSS_CC := aarch64-linux-gnu-gcc --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib/aarch64-linux-gnu
CROSS_EMULATOR := qemu-aarch64 -L $(SYSROOT)
CROSS_MAKE = $(MAKE) --no-print-directory BUILD=$(CROSS) CC='$(CROSS_CC)' AR=aarch64-linux-gnu-ar \
	EMULATOR='$(CROSS_EMULATOR)'
CROSS_PROGRAMS := hotline tests/tools/dump_records
RECORDING_TESTS := $(patsubst %,tests/e2e/capture/perfdata/test_perfdata_%.py,reader writer agreement) \
	tests/e2e/export
# These sample live, or cap the address space below what the emulator itself needs.
EMULATED_TESTS := not live_ and not our_tracepoints and not bounded_memory

.PHONY: aarch64 test-aarch64

aarch64: $(SYSROOT).done
	@$(CROSS_MAKE) $(PARALLEL) $(CROSS)/hotline

test-aarch64: test-packages aarch64
	@$(CROSS_MAKE) $(PARALLEL) $(UNIT_TESTS:$(BUILD)/%=$(CROSS)/%) \
		$(CROSS_PROGRAMS:%=$(CROSS)/emulated/%)
	@$(CROSS_MAKE) test-unit
	HOTLINE=$(abspath $(CROSS)/emulated/hotline) tools/run_tests.sh $(PYTHON) -n $(shell nproc) \
		-k '$(EMULATED_TESTS)' $(RECORDING_TESTS) $(TESTS)

$(SYSROOT).done:
	@tools/packages.sh install $(BUILD_PACKAGES) $(CROSS_PACKAGES)
	@tools/fetch_sysroot.sh arm64 $(SYSROOT) $(CROSS_LIBRARIES)
	@touch $@

# A script that stands in for a program, so that the tests need no binfmt_misc.
$(BUILD)/emulated/%: $(BUILD)/%
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nexec %s %s "$$@"\n' '$(EMULATOR)' '$(abspath $<)' >$@
	@chmod +x $@
