#include "session/command_output.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"

enum { READS_AT_ONCE = 32 };

int command_output_fd(const struct command_output *output, const struct target *target)
{
    return target && !output->has_ended ? target_output_fd(target) : -1;
}

static void drop_older_half(struct command_output *output)
{
    struct buf *text = &output->text;
    size_t cut = text->length / 2;
    const char *newline = memchr(text->data + cut, '\n', cut / 2);
    if (newline)
        cut = newline + 1 - text->data;
    memmove(text->data, text->data + cut, text->length - cut);
    buf_truncate(text, text->length - cut);
    output->dropped += cut;
}

bool command_output_read(struct command_output *output, const struct target *target)
{
    int fd = command_output_fd(output, target), reads = 0;
    for (char bytes[8192]; fd >= 0 && reads < READS_AT_ONCE; reads++) {
        ssize_t count = read(fd, bytes, sizeof bytes);
        if (count <= 0) {
            output->has_ended = !count || (errno != EAGAIN && errno != EINTR);
            break;
        }
        buf_add(&output->text, bytes, count);
    }
    if (output->text.length > COMMAND_OUTPUT_MAX)
        drop_older_half(output);
    return reads > 0;
}

const char *escape_sequence_end(const char *at, const char *end)
{
    if (at == end || *at < ' ')
        return at;
    char kind = *at++;
    if (strchr("]PX^_k", kind)) { /* a string; one that is never ended takes only its line */
        while (at < end && *at != '\a' && *at != '\033' && *at != '\n')
            at++;
        return at +
               (at + 1 < end && at[0] == '\033' && at[1] == '\\' ? 2 : at < end && *at == '\a');
    }
    if (kind != '[' && kind >= '0')
        return at;
    while (at < end && *at >= ' ' && *at < (kind == '[' ? '@' : '0'))
        at++;
    return at + (at < end && *at >= ' ');
}

static bool sets_colours(const char *start, const char *end)
{
    return start[1] == '[' && end[-1] == 'm' &&
           start + 2 + strspn(start + 2, "0123456789;:") == end - 1;
}

/* A line that was overwritten, as by a progress meter, keeps its last form. */
static void add_text_and_colours(struct buf *out, const char *at, const char *end)
{
    size_t line_start = out->length;
    bool has_returned = false, has_colours = false;
    while (at < end) {
        const char *start = at;
        uint32_t character = *at ? text_decode(&at) : (uint32_t)*at++;
        if (character == '\033') {
            at = escape_sequence_end(at, end);
            if (!sets_colours(start, at))
                continue;
            has_colours = true;
            buf_add(out, start, (size_t)(at - start));
        } else if (character == '\n') {
            buf_putc(out, '\n');
            line_start = out->length;
            has_returned = false;
        } else if (character >= ' ' || character == '\t') {
            if (has_returned)
                buf_truncate(out, line_start);
            has_returned = false;
            text_encode(out, character == '\t' ? character : text_safe_character(character));
        }
        has_returned |= character == '\r';
    }
    buf_puts(out, has_colours ? "\033[m" : "");
}

void command_output_add(const struct command_output *output, struct buf *out)
{
    if (output->dropped) {
        buf_puts(out, "[hotline: the first ");
        text_add_grouped(out, output->dropped);
        buf_puts(out, " bytes of the command's output were not kept]\n");
    }
    const char *text = buf_text(&output->text);
    add_text_and_colours(out, text, text + output->text.length);
}
