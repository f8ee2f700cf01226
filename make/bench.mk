# Benchmarks. PARTS='live reports' picks some; PARTS=soak is the 20-minute run, which is not a
# default. RUNS is how often each pair is timed.

RUNS ?= 5
BENCH_PACKAGES := linux-perf g++ nlohmann-json3-dev python3.11-dbg libc6-dbg time bpftrace
# PARTS=accesses, which is no default, counts and checks the names of what instructions touch.
BENCH_PACKAGES += gdb clang dpkg-dev tcl
# PARTS=values, which is no default either, compares the values in these programs with gdb's.
BENCH_PACKAGES += gdb clang rustc golang-go libstb-dev libfmt-dev librust-json-dev \
	librust-xmlparser-dev librust-miniz-oxide-dev
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard bench/programs/*.c))

.PHONY: bench

bench:
	@tools/packages.sh install $(BUILD_PACKAGES) $(BENCH_PACKAGES)
	@$(MAKE) --no-print-directory $(PARALLEL) $(BUILD)/hotline $(BENCH_PROGRAMS)
	$(PYTHON) bench/run.py --build $(BUILD) --runs $(RUNS) $(PARTS)

$(BUILD)/bench/programs/replay: %: %.o $(BUILD)/libhotline.a
	@$(LINK)

$(BUILD)/bench/programs/%: bench/programs/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -O2 -g -pthread -o $@ $<

-include $(BUILD)/bench/programs/replay.d
