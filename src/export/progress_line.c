#include "export/progress_line.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"

#define PATIENCE (500 * NS_PER_MS)
#define INTERVAL (200 * NS_PER_MS)
#define ERASE "\r\033[K"

enum { USUAL_COLUMNS = 80, FIGURE_COLUMNS = 16 };

/* A thread of its own draws it, so that the work need not come up for air. */
static struct {
    const struct progress *progress; /* NULL between lines */
    struct buf label;
    pthread_t thread;
    int ending;
} line;

static void draw(uint64_t elapsed)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    size_t room = (size_t)MAX((size.ws_col ?: USUAL_COLUMNS) - FIGURE_COLUMNS, 0);
    AUTO_FREE struct buf text = {0};
    buf_puts(&text, ERASE);
    if (text_width(line.label.data) <= room)
        buf_puts(&text, line.label.data);
    else
        buf_add(&text, line.label.data, MIN(strcspn(line.label.data, " "), room));
    double part = line.progress->part;
    if (part > 0)
        buf_printf(&text, ": %.0f%%", floor(100 * part));
    buf_printf(&text, " (%.0f s) ", (double)elapsed / NS_PER_SECOND);
    file_write_all(STDERR_FILENO, text.data, text.length);
}

static void *keep_drawing(void *unused)
{
    uint64_t start = clock_now();
    struct pollfd ending = {line.ending, POLLIN, 0};
    bool is_drawn = false;
    for (poll_until(&ending, 1, start + PATIENCE); !ending.revents;
         poll_until(&ending, 1, clock_now() + INTERVAL))
        if ((is_drawn = tcgetpgrp(STDERR_FILENO) == getpgrp()))
            draw(clock_now() - start);
    if (is_drawn)
        file_write_all(STDERR_FILENO, ERASE, strlen(ERASE));
    return unused;
}

void progress_line_begin(const char *verb, const char *name, const struct progress *progress)
{
    progress_line_end();
    if (!isatty(STDERR_FILENO) || !strcmp(getenv("TERM") ?: "dumb", "dumb"))
        return;
    buf_printf(&line.label, "%s ", verb);
    text_add_safe(&line.label, name);
    line.progress = progress;
    line.ending = wakeup_open();
    line.thread = thread_start("progress", keep_drawing, NULL);
}

void progress_line_end(void)
{
    if (!line.progress)
        return;
    wakeup_signal(line.ending);
    pthread_join(line.thread, NULL);
    close(line.ending);
    buf_free(&line.label);
    line.progress = NULL;
}
