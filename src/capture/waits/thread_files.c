#include "capture/waits/thread_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"

enum { LINE_BYTES = 256, STATUS_BYTES = 16 << 10 };

static bool take_number(const char **text, int base, uint64_t *out)
{
    const char *start = *text;
    *out = strtoull(start, (char **)text, base);
    return *text != start;
}

bool thread_times_parse(const char *text, struct thread_times *out)
{
    return take_number(&text, 10, &out->running) && take_number(&text, 10, &out->ready) &&
           take_number(&text, 10, &out->turns);
}

/* "running", "-1 SP PC", or a call's number, its arguments, SP and PC. */
bool thread_call_parse(const char *text, struct thread_call *out)
{
    *out = (struct thread_call){0};
    uint64_t number;
    if (!take_number(&text, 10, &number))
        return text_starts_with(text, "running");
    out->is_blocked = true;
    out->number = (long)number < 0 ? NO_CALL : (long)number;
    for (size_t i = 0; out->number != NO_CALL && i < CALL_ARGUMENTS; i++)
        take_number(&text, 16, &out->arguments[i]);
    return take_number(&text, 16, &out->sp) && take_number(&text, 16, &out->pc);
}

/* The last number on the line that starts with `label`, or 0. */
static uint64_t field_of(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    uint64_t last = 0;
    for (at = at ? at + strlen(label) : ""; *at == '\t' || *at == ' ';) {
        uint64_t number;
        if (!take_number(&at, 10, &number))
            break;
        last = number;
    }
    return last;
}

/* The kernel escapes a newline in the name, which comes first. */
bool thread_standing_parse(const char *text, struct thread_standing *out)
{
    const char *state = strstr(text, "\nState:\t");
    if (!state || !text_starts_with(text, "Name:\t"))
        return false;
    *out = (struct thread_standing){
        .state = state[strlen("\nState:\t")],
        .pid = (pid_t)field_of(state, "\nTgid:"),
        .parent = (pid_t)field_of(state, "\nPPid:"),
        .inner_tid = (pid_t)(field_of(state, "\nNSpid:") ?: field_of(state, "\nPid:")),
        .mapped_bytes = field_of(state, "\nVmSize:") << 10,
        .sleeps = field_of(state, "\nvoluntary_ctxt_switches:"),
        .preemptions = field_of(state, "\nnonvoluntary_ctxt_switches:"),
    };
    text += strlen("Name:\t");
    snprintf(out->name, sizeof out->name, "%.*s", (int)strcspn(text, "\n"), text);
    return true;
}

static bool are_descriptors_plentiful(int newest)
{
    struct rlimit files;
    return !getrlimit(RLIMIT_NOFILE, &files) && (rlim_t)newest < files.rlim_cur / 2;
}

static int read_file(struct thread_files *files, enum thread_file file, char *text, size_t size)
{
    static const char *const names[THREAD_FILES] = {"schedstat", "syscall", "status"};
    int fd = files->kept[file] - 1;
    if (fd < 0) {
        snprintf(text, size, "/proc/%d/task/%d/%s", files->pid, files->tid, names[file]);
        if ((fd = open(text, O_RDONLY | O_CLOEXEC)) < 0)
            return errno;
        files->kept[file] = are_descriptors_plentiful(fd) ? fd + 1 : 0;
    }
    ssize_t length = pread(fd, text, size - 1, 0);
    int code = length < 0 ? errno : 0;
    text[code ? 0 : length] = '\0';
    if (!files->kept[file])
        close(fd);
    return code;
}

int thread_files_times(struct thread_files *files, struct thread_times *out)
{
    char text[LINE_BYTES];
    int code = read_file(files, FILE_SCHEDSTAT, text, sizeof text);
    return code || thread_times_parse(text, out) ? code : EINVAL;
}

int thread_files_call(struct thread_files *files, struct thread_call *out)
{
    char text[LINE_BYTES];
    int code = read_file(files, FILE_SYSCALL, text, sizeof text);
    return code || thread_call_parse(text, out) ? code : EINVAL;
}

int thread_files_standing(struct thread_files *files, struct thread_standing *out)
{
    char text[STATUS_BYTES];
    int code = read_file(files, FILE_STATUS, text, sizeof text);
    return code || thread_standing_parse(text, out) ? code : EINVAL;
}

void thread_files_close(struct thread_files *files, enum thread_file first)
{
    for (enum thread_file file = first; file < THREAD_FILES; file++) {
        if (files->kept[file])
            close(files->kept[file] - 1);
        files->kept[file] = 0;
    }
}
