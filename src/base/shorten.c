#include "base/shorten.h"

#include <string.h>

#include "base/text.h"

enum { DEEPEST_KEPT = 3 };

/* The length of an operator's name at `text`, whose angle brackets open and close nothing. */
static size_t operator_length(const char *text)
{
    static const char *const names[] = {"operator<=>", "operator<<", "operator>>", "operator->",
                                        "operator<",   "operator>",  "->"};
    if ((text[0] == 'o' && text[1] == 'p') || *text == '-')
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (text_starts_with(text, names[i]))
                return strlen(names[i]);
    return 0;
}

static void keep_levels(struct buf *out, const char *name, int kept, const char *ellipsis)
{
    /* Rust's "<Type as Trait>::method" starts with brackets that are the name itself. */
    int depth = *name == '<' ? -1 : 0;
    for (size_t length; *name; name += length) {
        length = operator_length(name);
        bool opens = !length && *name == '<', closes = !length && *name == '>';
        length = length ?: opens || closes ? 1 : 1 + strcspn(name + 1, "<>o-");
        if (closes && depth > 0)
            depth--;
        if (depth <= kept)
            buf_add(out, name, length);
        if (opens && depth++ == kept)
            buf_puts(out, ellipsis);
    }
}

void shorten_name(struct buf *out, const char *name, size_t width, const char *ellipsis)
{
    AUTO_FREE struct buf brief = {0};
    const char *shown = name;
    size_t columns = text_width(shown);
    for (int kept = DEEPEST_KEPT; columns > width && kept >= 0; kept--) {
        buf_truncate(&brief, 0);
        keep_levels(&brief, name, kept, ellipsis);
        shown = buf_text(&brief);
        columns = text_width(shown);
    }
    bool loses_front = columns > width;
    if (loses_front && text_width(ellipsis) < width) {
        buf_puts(out, ellipsis);
        width -= text_width(ellipsis);
    }
    while (columns > width)
        columns -= (size_t)text_character_width(text_safe_character(text_decode(&shown)));
    /* The end of a scope's name says little, so start at the next whole one. */
    const char *scope = loses_front ? strstr(shown, "::") : NULL;
    text_add_safe(out, scope ? scope : shown);
}
