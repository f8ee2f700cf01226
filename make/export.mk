# The flame graph's style and script, as C string literals.

GENERATED += $(BUILD)/generated/svg_flame.css.h $(BUILD)/generated/svg_flame.js.h

$(BUILD)/generated/svg_flame.%.h: src/export/flame/svg_flame.%
	@mkdir -p $(@D)
	@sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' $< >$@
