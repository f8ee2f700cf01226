/* Errors that point at a place in a definition. */
#include "base/intern.h"
#include "base/text.h"
#include "probe/grammar/parser.h"

static size_t width_of_bytes(const char *text, size_t length)
{
    AUTO_FREE char *part = xstrndup(text, length);
    size_t width = text_width(part);
    return width;
}

struct error *probe_error_at(struct error *error, const char *text, struct text_span span)
{
    enum { CONTEXT = 100 }; /* bytes shown on each side of the caret's start */
    size_t length = strlen(text), start = MIN(span.start, length);
    size_t from = start > CONTEXT ? start - CONTEXT : 0;
    AUTO_FREE char *shown = xstrndup(text + from, start - from + CONTEXT);
    struct buf message = {0};
    text_add_safe(&message, error->message);
    buf_puts(&message, "\n  ");
    text_add_safe(&message, shown);
    buf_puts(&message, "\n  ");
    buf_repeat(&message, ' ', width_of_bytes(shown, start - from));
    buf_putc(&message, '^');
    buf_repeat(&message, '~', MAX(width_of_bytes(shown + (start - from), span.length), 1U) - 1);
    free(error->message);
    error->message = buf_take(&message);
    return error;
}

bool probe_error_split(struct error *error, struct text_span *columns)
{
    char *first = strchr(error->message, '\n'), *last = strrchr(error->message, '\n');
    char *caret = last && last != first ? strchr(last, '^') : NULL;
    if (!caret)
        return false;
    *columns = (struct text_span){caret - last - strlen("\n  "), strlen(caret)};
    *first = '\0';
    return true;
}

struct error *parser_refuse(const struct definition_parser *parser, const char *start,
                            const char *end, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct error *error = error_usage("%s", intern_vprintf(format, args));
    va_end(args);
    return probe_error_at(error, parser->text, parser_span(parser, start, end));
}
