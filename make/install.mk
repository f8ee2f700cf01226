# make install, make uninstall and make deb. `make tables` rewrites the manual's generated pages.

PREFIX ?= /usr/local
# What runs the target's programs in a cross build, such as qemu-aarch64.
EMULATOR ?=

TABLES := $(BUILD)/manual/keys.md $(BUILD)/manual/options.md
MANUALS := $(addprefix $(BUILD)/manual/hotline.,1 bash zsh fish) $(TABLES)

# MODE:SOURCE:PLACE, with PLACE under PREFIX.
INSTALLED = 755:$(BUILD)/hotline:bin/hotline \
	644:$(BUILD)/manual/hotline.1:share/man/man1/hotline.1 \
	644:$(BUILD)/manual/hotline.bash:share/bash-completion/completions/hotline \
	644:$(BUILD)/manual/hotline.zsh:share/zsh/$(ZSH_FOLDER)/_hotline \
	644:$(BUILD)/manual/hotline.fish:share/fish/vendor_completions.d/hotline.fish \
	$(foreach file,$(wildcard themes/* examples/*),644:$(file):share/hotline/$(file)) \
	$(foreach file,LICENSE $(wildcard README.md docs/*.*),644:$(file):share/doc/hotline/$(file))
OWN_FOLDERS := share/hotline/themes share/hotline/examples share/hotline share/doc/hotline/docs \
	share/doc/hotline
ZSH_FOLDER ?= site-functions

.PHONY: install uninstall deb tables

install: $(BUILD)/hotline $(MANUALS)
	@set -e; for entry in $(INSTALLED); do \
		rest=$${entry#*:}; \
		install -D -m $${entry%%:*} $${rest%:*} "$(DESTDIR)$(PREFIX)/$${rest#*:}"; \
	done
	@echo "Installed $(DESTDIR)$(PREFIX)/bin/hotline"

uninstall:
	@set -e; for entry in $(INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$${entry##*:}"; done
	@for folder in $(OWN_FOLDERS); do rmdir "$(DESTDIR)$(PREFIX)/$$folder" 2>/dev/null || true; done
	@echo "Removed hotline from $(DESTDIR)$(PREFIX)"

deb:
	@tools/packages.sh install $(BUILD_PACKAGES) dpkg-dev
	@rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory $(PARALLEL) install DESTDIR=$(BUILD)/deb/debian/hotline \
		PREFIX=/usr ZSH_FOLDER=vendor-completions
	@tools/make_deb.sh $(BUILD)/deb $(VERSION)

tables: $(TABLES)
	cp $^ docs

$(BUILD)/write_manual: $(BUILD)/tools/write_manual.o $(BUILD)/libhotline.a
	@$(LINK)

$(MANUALS): $(BUILD)/write_manual
	@mkdir -p $(@D)
	@$(EMULATOR) $< $(@F) >$@
