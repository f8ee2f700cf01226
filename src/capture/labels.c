#include "capture/labels.h"

#include "base/text.h"

#include "base/vec.h"

#define INFO(id, kind, name, option, letter, argument, help, ...)                                  \
    {name, LABEL_IS_##kind, __VA_ARGS__},

const struct label_info label_infos[LABEL_COUNT] = {LABELS(INFO)};

void label_add(struct buf *out, enum label label, label_value value)
{
    if (label_infos[label].kind == LABEL_IS_NUMBER)
        buf_printf(out, "%d", label_number(value));
    else
        buf_puts(out, interned_text(value) ?: "[unknown]");
}

int label_compare(enum label label, label_value a, label_value b)
{
    if (a == b || label_infos[label].kind == LABEL_IS_NUMBER)
        return COMPARE(label_number(a), label_number(b));
    return strcmp(interned_text(a) ?: "", interned_text(b) ?: "");
}

label_value value_mark(enum value_mark mark)
{
    static const char *const texts[] = {
        [MARK_OUTSIDE] = "[outside]", [MARK_UNREADABLE] = "[unreadable]", [MARK_OTHER] = "[other]"};
    return interned_number(intern(texts[mark]));
}

bool value_is_mark(label_value value)
{
    return value == value_mark(MARK_OUTSIDE) || value == value_mark(MARK_UNREADABLE) ||
           value == value_mark(MARK_OTHER);
}

const char *value_as_frame(label_value value)
{
    const char *text = interned_text(value);
    return value_is_mark(value) ? text : intern_printf("[%s]", text);
}

void value_add_shown(struct buf *out, label_value value)
{
    const char *text = interned_text(value) ?: "[not read]";
    const char *quote = !*text || *text == ' ' || text_ends_with(text, " ") ? "\"" : "";
    buf_puts(out, quote);
    while (*text) {
        uint32_t character = text_decode(&text);
        if (character == '\n' || character == '\t' || character == '\r')
            buf_printf(out, "\\%c", character == '\n' ? 'n' : character == '\t' ? 't' : 'r');
        else
            text_encode(out, text_safe_character(character));
    }
    buf_puts(out, quote);
}
