/* The titles that a process gives itself, one on each line. */
#include "base/text.h"
#include "capture/target/titles.h"
#include "harness.h"

static const char *current;

void __wrap_procfs_command_line(pid_t pid, struct buf *out); // NOLINT: the linker's name

void __wrap_procfs_command_line(pid_t pid, struct buf *out) // NOLINT
{
    (void)pid;
    buf_truncate(out, 0);
    buf_puts(out, current);
}

static void check(void *context, pid_t pid, const char *line)
{
    (void)context, (void)pid;
    require(!strcmp(line, current) || (text_ends_with(line, " …") &&
                                       !strncmp(line, current, strlen(line) - strlen(" …"))),
            "what is told is the title, or a start of it that is marked");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = input_as_text(data, size);
    struct titles *titles = titles_new(check, NULL);
    for (char *rest = text; (current = strsep(&rest, "\n"));)
        titles_follow(
            titles, &(struct record){.kind = RECORD_SAMPLE, .pid = 1, .tid = 1, .time = INT64_MAX});
    titles_free(titles);
    return 0;
}
