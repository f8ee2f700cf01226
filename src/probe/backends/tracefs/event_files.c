#include "probe/backends/tracefs/event_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crash.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "base/thread.h"
#include "capture/events/tracefs.h"

#define GROUP_FORMAT "hotline_%u_%08x"
enum { LONGEST_LISTING = 64 << 20, DESCRIPTORS_SEARCHED = 1 << 20 };

static const char *const file_names[SPACES] = {"uprobe_events", "kprobe_events"};

/* Process-wide, because a crash must find it. */
static struct {
    pthread_mutex_t lock;
    const char *root;
    int fds[SPACES];
    unsigned token;
    char group[32];
    atomic_uint names_given;
} files = {.lock = PTHREAD_MUTEX_INITIALIZER, .fds = {-1, -1}};

/* The kernel removes no event that is open, so every perf descriptor is closed first. */
static void remove_ours_in_crash(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (int fd = 0; files.names_given && fd < (int)MIN(limit.rlim_cur, DESCRIPTORS_SEARCHED);
         fd++) {
        uint64_t id;
        if (ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0)
            close(fd);
    }
    for (unsigned number = 0; number < files.names_given; number++) {
        char line[64];
        char *end = stpcpy(stpcpy(stpcpy(line, "-:"), files.group), "/e");
        for (int shift = 20; shift >= 0; shift -= 4)
            *end++ = "0123456789abcdef"[number >> shift & 0xf];
        *end++ = '\n';
        for (enum probe_space space = 0; space < SPACES; space++)
            (void)!write(files.fds[space], line, end - line);
    }
}

const char *event_file_new_name(void)
{
    char name[64];
    snprintf(name, sizeof name, "%s/e%06x", files.group, files.names_given++);
    return intern(name);
}

static bool parse_group(const char *event, unsigned *token)
{
    unsigned pid;
    char group[40];
    if (sscanf(event, GROUP_FORMAT, &pid, token) != 2)
        return false;
    snprintf(group, sizeof group, GROUP_FORMAT "/", pid, *token);
    return text_starts_with(event, group);
}

bool event_file_is_watch(const char *event)
{
    unsigned token;
    return parse_group(event, &token);
}

const char *event_file_name_in(const char *line)
{
    size_t head = strcspn(line, " \n"), kind = strcspn(line, ":");
    return kind < head ? intern_n(line + kind + 1, head - kind - 1) : NULL;
}

static struct flock lock_on(unsigned token)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = token, .l_len = 1};
}

static void remove_orphans(enum probe_space space)
{
    AUTO_FREE struct buf listing = {0};
    error_free(event_file_read(space, &listing));
    for (char *rest = listing.data, *line; (line = strsep(&rest, "\n"));) {
        const char *event = event_file_name_in(line);
        unsigned token;
        if (!event || !parse_group(event, &token))
            continue;
        struct flock lock = lock_on(token);
        if (fcntl(files.fds[space], F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK)
            event_file_remove(space, event);
    }
}

static struct error *open_locked(enum probe_space space)
{
    struct error *error = files.root ? NULL : tracefs_locate(&files.root);
    if (error) {
        files.root = NULL;
        return error;
    }
    if (!files.group[0]) {
        files.token = hash_mix(clock_now(), getpid()) & INT32_MAX;
        snprintf(files.group, sizeof files.group, GROUP_FORMAT, getpid(), files.token);
    }
    AUTO_FREE char *path = xasprintf("%s/%s", files.root, file_names[space]);
    /* Never O_TRUNC, which would remove everybody's probes. */
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    struct flock lock = lock_on(files.token);
    if (fd < 0 && errno == ENOENT) {
        error = error_new("this kernel has no %s; it needs %s", file_names[space],
                          space == SPACE_USER ? "CONFIG_UPROBE_EVENTS" : "CONFIG_KPROBE_EVENTS");
    } else if (fd < 0) {
        error = error_advise(error_errno(errno, "cannot write %s", path), "run with sudo");
    } else if (fcntl(fd, F_OFD_SETLK, &lock) != 0) {
        error = error_advise(error_errno(errno, "cannot lock %s", path), "try again");
        close(fd);
    } else {
        files.fds[space] = fd;
        crash_add_cleanup(remove_ours_in_crash);
        remove_orphans(space);
    }
    return error;
}

struct error *event_file_open(enum probe_space space)
{
    pthread_mutex_lock(&files.lock);
    struct error *error = files.fds[space] < 0 ? open_locked(space) : NULL;
    if (!error && files.fds[!space] < 0)
        error_free(open_locked(!space)); /* only to clear it of orphans too */
    pthread_mutex_unlock(&files.lock);
    return error;
}

const char *event_file_root(void)
{
    return files.root;
}

static struct error *read_in_root(const char *name, struct buf *out)
{
    AUTO_FREE char *path = xasprintf("%s/%s", files.root, name);
    return file_read(path, LONGEST_LISTING, out);
}

/* The kernel hands the list out a page at a time and keeps its place by a count of lines. So when
 * another program removes a probe meanwhile, a line is skipped. */
struct error *event_file_read(enum probe_space space, struct buf *out)
{
    enum { MOST_TRIES = 20 };
    AUTO_FREE struct buf again = {0};
    struct error *error = read_in_root(file_names[space], out);
    for (int i = 0; !error && i < MOST_TRIES; i++) {
        buf_truncate(&again, 0);
        error = read_in_root(file_names[space], &again);
        if (!strcmp(buf_text(&again), buf_text(out)))
            break;
        buf_truncate(out, 0);
        buf_puts(out, buf_text(&again));
    }
    return error;
}

static int write_line(enum probe_space space, const char *prefix, const char *text)
{
    /* A newline would start another command, and a '#' a comment. */
    if (strpbrk(text, "\n#"))
        return EINVAL;
    AUTO_FREE char *line = xasprintf("%s%s\n", prefix, text);
    return file_write_all(files.fds[space], line, strlen(line));
}

int event_file_remove(enum probe_space space, const char *event)
{
    return write_line(space, "-:", event);
}

/* An entry of the log is "[TIME] WHO: error: WHY", then a line that quotes the command. */
static const char *logged_complaint(const char *line)
{
    const char *event = event_file_name_in(line), *complaint = NULL, *before = "";
    AUTO_FREE struct buf log = {0};
    error_free(read_in_root("error_log", &log));
    for (char *rest = log.data, *entry; (entry = strsep(&rest, "\n")); before = entry) {
        const char *why = strstr(before, "error: ");
        if (why && event && strstr(entry, event))
            complaint = intern(why + strlen("error: "));
    }
    return complaint;
}

struct error *event_file_define(enum probe_space space, const char *line)
{
    int code = write_line(space, "", line);
    if (!code)
        return NULL;
    const char *complaint = logged_complaint(line);
    struct error *error = error_errno(code, "the kernel refuses the probe%s%s%s",
                                      complaint ? " (" : "", complaint ?: "", complaint ? ")" : "");
    if (code == EPERM)
        return error_advise(error, "it may be locked down: see /sys/kernel/security/lockdown");
    if (space == SPACE_KERNEL && code == EINVAL)
        return error_advise(error, "code on the kprobe blacklist, or marked notrace, cannot be "
                                   "probed, so probe its caller");
    if (code == EILSEQ)
        return error_advise(error, "no instruction starts there; check the offset");
    if (code == EEXIST)
        return error_advise(error, "an event of that name exists; see 'hotline probe --list'");
    /* The log came with Linux 5.2, so a kernel that explains itself is hardly too old. */
    return error_advise(error, complaint ? "try fewer or simpler values, or a line nearby"
                                         : "Linux 5.4 or later is needed");
}
