# `make test-kernel`: the tests that need a whole kernel to themselves, in a qemu guest.
# They use the real vmlinux too, once `make build/kernel/vmlinux` has fetched it.

KERNEL ?= build/kernel
# Debian has two busybox packages that displace each other, and either will do.
KERNEL_PACKAGES = qemu-system-x86 cpio e2fsprogs python3-pytest binutils llvm \
	$(if $(shell command -v busybox),,busybox-static)

.PHONY: test-kernel

test-kernel:
	@tools/packages.sh install $(BUILD_PACKAGES) $(KERNEL_PACKAGES)
	@$(MAKE) --no-print-directory $(PARALLEL) $(BUILD)/hotline $(KERNEL)/module/hotmod.ko
	HOTLINE=$(abspath $(BUILD)/hotline) HOTLINE_KERNEL=$(abspath $(KERNEL)) \
		tools/run_tests.sh $(PYTHON) tests/kernel $(TESTS)

$(KERNEL)/vmlinuz:
	@tools/fetch_kernel.sh guest $(KERNEL)

$(KERNEL)/vmlinux:
	@tools/fetch_kernel.sh vmlinux $(KERNEL)

# The kernel's build must not see our own variables.
$(KERNEL)/module/hotmod.ko: tests/kernel/module/hotmod.c $(KERNEL)/vmlinuz
	@mkdir -p $(@D)
	@cp $< $(@D)
	@echo 'obj-m := hotmod.o' >$(@D)/Kbuild
	@echo "  KO  $<"
	@env -i PATH="$$PATH" make -s -C $(KERNEL)/headers M=$(abspath $(@D)) \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
