#include "base/error.h"

#include <string.h>

#include "base/buf.h"

#define ADD_FORMATTED(buf, format)                                                                 \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        buf_vprintf(buf, format, args);                                                            \
        va_end(args);                                                                              \
    } while (0)

static struct error *make(struct buf *text, int code, bool is_usage)
{
    struct error *error =
        NEW(struct error, .message = buf_take(text), .code = code, .is_usage = is_usage);
    return error;
}

static struct error *reword(struct error *error, struct buf *text)
{
    free(error->message);
    error->message = buf_take(text);
    return error;
}

struct error *error_new(const char *format, ...)
{
    struct buf text = {0};
    ADD_FORMATTED(&text, format);
    return make(&text, 0, false);
}

struct error *error_usage(const char *format, ...)
{
    struct buf text = {0};
    ADD_FORMATTED(&text, format);
    return make(&text, 0, true);
}

struct error *error_errno(int code, const char *format, ...)
{
    struct buf text = {0};
    ADD_FORMATTED(&text, format);
    buf_printf(&text, ": %s", strerror(code));
    return make(&text, code, false);
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
    struct buf text = {0};
    ADD_FORMATTED(&text, format);
    buf_puts(&text, ": ");
    error->lead += error->lead ? text.length : 0;
    buf_puts(&text, error->message);
    return reword(error, &text);
}

struct error *error_advise(struct error *error, const char *format, ...)
{
    struct buf text = {0};
    buf_printf(&text, "%s; ", error->message);
    ADD_FORMATTED(&text, format);
    return reword(error, &text);
}

struct error *error_lead(struct error *error, const char *format, ...)
{
    struct buf text = {0};
    const char *others = error->lead ? error->message + error->lead : NULL;
    if (others)
        buf_add(&text, error->message, error->lead);
    else
        buf_printf(&text, "%s; ", error->message);
    error->lead = text.length;
    ADD_FORMATTED(&text, format);
    if (others)
        buf_printf(&text, "; or %s", others);
    return reword(error, &text);
}

char *error_text(const struct error *error)
{
    if (!error->lead)
        return xstrdup(error->message);
    return xasprintf("%s\n  (%.*s)", error->message + error->lead,
                     (int)(error->lead - strlen("; ")), error->message);
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
