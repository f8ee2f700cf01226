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

void command_output_add(const struct command_output *output, struct buf *out)
{
    if (output->dropped) {
        buf_puts(out, "[hotline: the first ");
        text_add_grouped(out, output->dropped);
        buf_puts(out, " bytes of the command's output were not kept]\n");
    }
    buf_add(out, buf_text(&output->text), output->text.length);
}
