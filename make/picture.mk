# `make picture` draws the README's picture again, from the real program.

.PHONY: picture

picture: $(BUILD)/hotline $(BUILD)/shop
	@tools/packages.sh install tmux python3
	$(PYTHON) tools/screenshot.py $^ docs/hotline.svg
