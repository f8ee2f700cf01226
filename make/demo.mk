# The demo: the example program under the live browser.

.PHONY: demo

demo:
	@tools/packages.sh install $(BUILD_PACKAGES)
	@$(MAKE) --no-print-directory $(PARALLEL) $(BUILD)/hotline $(BUILD)/shop
	@tools/demo.sh $(BUILD)/hotline $(BUILD)/shop

# Built as any release would be: optimised, with debug data and no frame pointers.
$(BUILD)/shop: examples/shop.c | have-packages
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) -O2 -g -pthread -o $@ $<
