# make        build build/hotline; installs nothing
# make demo   install what is missing, build, and profile an example
# make test   install what is missing, build, and run the unit and end-to-end tests
# make lint   check formatting, static analysis, warnings and the include order
# The files in make/ add the other targets. Personal settings go in local.mk.

VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g
# Debian's own interpreter, because that is the one that sees Debian's pytest.
PYTHON ?= /usr/bin/python3
-include local.mk

BUILD_PACKAGES := gcc libc6-dev libdw-dev libelf-dev libcapstone-dev libzydis-dev libzstd-dev \
	liblzma-dev zlib1g-dev libdeflate-dev libiberty-dev libdebuginfod-dev libncurses-dev

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -Isrc -I$(BUILD)/generated $(CPPFLAGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) -pthread $(CFLAGS) -MMD -MP
LIBRARIES := -ldw -lelf -lcapstone -lZydis -lzstd -llzma -ldeflate -lz -liberty -lncursesw -ltinfo -lm
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) $(LDLIBS)

SOURCES := $(sort $(shell find src -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
# Headers that the build writes; the files in make/ add theirs.
GENERATED := $(BUILD)/generated/version.h
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: all clean have-packages
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/hotline

include $(sort $(wildcard make/*.mk))

have-packages:
	@tools/packages.sh check $(BUILD_PACKAGES)

$(BUILD)/generated/version.h: Makefile
	@mkdir -p $(@D)
	@echo '#define HOTLINE_VERSION "$(VERSION)"' >$@

$(BUILD)/%.o: %.c | have-packages $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -c -o $@ $<

$(BUILD)/libhotline.a: $(filter-out %/cli/main.o,$(OBJECTS))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/hotline: $(BUILD)/src/cli/main.o $(BUILD)/libhotline.a
	@echo "  LD  $@"
	@$(LINK)

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(UNIT_SUPPORT) $(BUILD)/libhotline.a
	@$(LINK) -lcmocka

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(UNIT_SUPPORT:.o=.d)
