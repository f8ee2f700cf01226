/* Fitting a function's name into a column. */
#include "base/shorten.h"
#include "base/text.h"
#include "browser/draw/canvas.h"

/* What follows the last "::" outside all brackets. */
static const char *unqualified(const char *name)
{
    const char *last = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (!depth && at[0] == ':' && at[1] == ':')
            last = at + 2;
    }
    return last;
}

/* A name that has lost its front reads better from the next "::" on, and where not even its last
 * part fits, the start of that says more than its end. */
static void shorten(struct buf *out, const char *name, int width)
{
    AUTO_FREE struct buf cut = {0};
    shorten_name(&cut, name, width, "…");
    const char *text = buf_text(&cut), *scope = strstr(text, "::"), *own = unqualified(name);
    if (!text_starts_with(text, "…"))
        buf_puts(out, text);
    else if (scope && own != name)
        buf_printf(out, "…%s", scope);
    else if ((int)(strcspn(own, "<") + strlen("<…>")) <= width)
        shorten_name(out, own, width, "…");
    else
        buf_puts(out, own);
}

void pen_name(struct pen *pen, enum colour_set set, int width, const char *name, const char *search)
{
    AUTO_FREE struct buf shortened = {0};
    if (width > 0)
        shorten(&shortened, name, width);
    pen_fitted(pen, set, width, buf_text(&shortened), search);
}
