# Static checks. `make format` mends what the first of them finds.
# The profiled test programs are left alone: their layout and odd code are what the tests measure.

LINT_PACKAGES := clang clang-format clang-tidy flake8 mypy libcmocka-dev libstb-dev
LINTED_C = $(shell find src tests tools bench examples -name '*.[ch]' -not -path 'tests/*programs/*')
# The guest's module compiles only inside a kernel's build.
COMPILED_C = $(filter-out tests/kernel/%,$(filter %.c,$(LINTED_C)))
TYPED_PYTHON = $(shell find $(wildcard tools bench) -name '*.py' -not -path 'bench/workloads/*')

.PHONY: lint lint-format lint-python lint-layers lint-c format

lint:
	@tools/packages.sh install $(BUILD_PACKAGES) $(LINT_PACKAGES)
	@$(MAKE) --no-print-directory $(PARALLEL) -k lint-format lint-python lint-layers lint-c

lint-format:
	@clang-format --dry-run -Werror $(LINTED_C)

lint-python:
	$(PYTHON) -m flake8 $(wildcard tests tools bench)
	$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy $(TYPED_PYTHON)

lint-layers:
	$(PYTHON) tools/check_layers.py src

lint-c: $(patsubst %.c,$(BUILD)/lint/%.ok,$(COMPILED_C))

.SECONDEXPANSION:
$(BUILD)/lint/%.ok: %.c .clang-tidy | $$(GENERATED)
	@mkdir -p $(@D)
	@gcc $(SOURCE_FLAGS) $(WARNINGS) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $@.d $<
	@clang $(SOURCE_FLAGS) $(WARNINGS) -Werror -fsyntax-only $<
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

format:
	@clang-format -i $(LINTED_C)

-include $(shell find $(BUILD)/lint -name '*.d' 2>/dev/null)
