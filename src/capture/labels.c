#include "capture/labels.h"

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
