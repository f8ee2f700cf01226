/* The half of definition.h that turns a definition back into text. */
#include <inttypes.h>

#include "base/text.h"
#include "probe/grammar/definition.h"
#include "probe/grammar/words.h"

/* Whether the name reads back as itself, whatever follows it. */
static bool is_plain(const char *name)
{
    AUTO_FREE char *followed = xasprintf("%s+1", name);
    AUTO_FREE struct buf read = {0};
    bool same = scan_name(followed, &read) && !strcmp(buf_text(&read), name);
    return same && !text_ends_with(name, ":") &&
           (!strchr(name, '=') || names_operator_before(name, strchr(name, '=')));
}

static void print_name(const char *name, bool hides_dots, struct buf *out)
{
    bool plain = !hides_dots && is_plain(name);
    for (const char *at = name; *at; at++) {
        bool is_sign = (unsigned char)*at < 0x80 && !isalnum((unsigned char)*at) && *at != '_';
        bool starts_operator = text_starts_with(at, "operator");
        if (!plain && (starts_operator || (is_sign && *at != '/' && (*at != '.' || hides_dots))))
            buf_putc(out, '\\');
        buf_putc(out, *at);
    }
}

static void print_pattern(const char *pattern, struct buf *out)
{
    const char *at = pattern;
    while (!is_word_end(*at) && (*at != '\\' || at[1]))
        at += *at == '\\' ? 2 : 1;
    /* A last backslash with both quotes before it can only have ended the whole definition. */
    bool cannot_be_quoted = strchr(pattern, '"') && strchr(pattern, '\'');
    bool is_bare = (!*at || cannot_be_quoted) && *pattern != '"' && *pattern != '\'';
    const char *quote = is_bare ? "" : strchr(pattern, '"') ? "'" : "\"";
    buf_printf(out, ";%s%s%s", quote, pattern, quote);
}

void probe_point_print(const struct probe_point *point, struct buf *out)
{
    if (point->marker)
        buf_puts(out, point->marker);
    if (point->function)
        print_name(point->function, looks_like_file(point->function), out);
    if (point->file) {
        if (point->function || !looks_like_file(point->file) || strstr(point->file, "\\."))
            buf_putc(out, '@');
        print_name(point->file, false, out);
    }
    if (point->kind == POINT_OFFSET)
        buf_printf(out, "+0x%" PRIx64, point->offset);
    else if (point->kind == POINT_RETURN)
        buf_puts(out, "%return");
    else if (point->kind == POINT_LINE)
        buf_printf(out, ":%" PRIu32, point->line);
    else if (point->kind == POINT_PATTERN)
        print_pattern(point->pattern, out);
    if (point->column)
        buf_printf(out, ":%" PRIu32, point->column);
}

static void print_argument(const struct probe_argument *argument, struct buf *out)
{
    buf_putc(out, ' ');
    if (argument->name)
        buf_printf(out, "%s=", argument->name);
    buf_puts(out, argument->at_entry ?: argument->expression);
    if (argument->type)
        buf_printf(out, ":%s", argument->type);
}

void probe_definition_print(const struct probe_definition *definition, struct buf *out)
{
    if (definition->group)
        buf_printf(out, "%s:", definition->group);
    if (definition->event)
        buf_printf(out, "%s=", definition->event);
    AUTO_FREE struct buf rest = {0};
    probe_point_print(&definition->point, &rest);
    size_t point_length = rest.length;
    vec_each (argument, &definition->arguments)
        print_argument(argument, &rest);
    buf_add(out, rest.data, point_length);
    /* A name goes on over one space, as in `f() const`, but never over two. */
    if (joined_length(rest.data, rest.data + point_length))
        buf_putc(out, ' ');
    buf_puts(out, rest.data + point_length);
}
