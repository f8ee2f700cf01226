#include "capture/target/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/map.h"

enum {
    PROC_FILE_MAX = 256 << 20,
    CPUS_MAX = 8192,
    SMALLEST_PAGE = 4096,
    MEMORY_READ_MAX = 256 << 10
};

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_REAPED_USER_TIME = 16,
    STAT_REAPED_SYSTEM_TIME = 17,
    STAT_THREADS = 20,
    STAT_STARTED = 22,
    STAT_MAPPED_BYTES = 23,
    STAT_RESIDENT_PAGES = 24,
    STAT_CPU = 39,
};

bool pids_contain(const pid_vec *pids, pid_t pid)
{
    vec_each (each, pids)
        if (*each == pid)
            return true;
    return false;
}

bool procfs_read(struct buf *out, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    buf_truncate(out, 0);
    struct error *error = file_read(path, PROC_FILE_MAX, out);
    bool was_read = !error;
    error_free(error);
    return was_read;
}

uint64_t procfs_tick(void)
{
    return NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

static bool parse_status(const char *text, struct task_status *out)
{
    /* The name may hold spaces and parentheses, but nothing after it does. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || strlen(close) < 4)
        return false;
    uint64_t fields[STAT_CPU + 1];
    char *at = (char *)close + 3;
    for (size_t i = STAT_PARENT; i <= STAT_CPU; i++)
        fields[i] = strtoull(at, &at, 10);
    uint64_t step = procfs_tick();
    *out = (struct task_status){
        .state = close[2],
        .parent = (pid_t)fields[STAT_PARENT],
        .threads = (uint32_t)fields[STAT_THREADS],
        .cpu = (int32_t)fields[STAT_CPU],
        .started = fields[STAT_STARTED] * step,
        .mapped_bytes = fields[STAT_MAPPED_BYTES],
        .resident_bytes = fields[STAT_RESIDENT_PAGES] * (uint64_t)getpagesize(),
        .own_time = (fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME]) * step,
        .system_time = fields[STAT_SYSTEM_TIME] * step,
        .reaped_time = (fields[STAT_REAPED_USER_TIME] + fields[STAT_REAPED_SYSTEM_TIME]) * step,
        .reaped_system_time = fields[STAT_REAPED_SYSTEM_TIME] * step,
    };
    snprintf(out->name, sizeof out->name, "%.*s", (int)(close - open - 1), open + 1);
    return true;
}

bool procfs_status(pid_t pid, pid_t tid, struct task_status *out)
{
    AUTO_FREE struct buf text = {0};
    return (tid ? procfs_read(&text, "/proc/%d/task/%d/stat", pid, tid)
                : procfs_read(&text, "/proc/%d/stat", pid)) &&
           parse_status(buf_text(&text), out);
}

void procfs_command_line(pid_t pid, struct buf *out)
{
    char path[32], bytes[COMMAND_LINE_MAX];
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, bytes, sizeof bytes);
    if (fd >= 0)
        close(fd);
    for (ssize_t i = 0; i < length; i++)
        if (!bytes[i])
            bytes[i] = ' ';
    while (length > 0 && bytes[length - 1] == ' ')
        length--;
    buf_truncate(out, 0);
    buf_add(out, bytes, (size_t)MAX(length, 0));
}

const char *procfs_executable(pid_t pid)
{
    char link[32], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    struct stat running, named;
    if (stat(link, &running))
        return NULL;
    /* Its own name is no good once it is deleted or replaced, or from outside its container. */
    bool is_same = realpath(link, path) && stat(path, &named) == 0 &&
                   named.st_dev == running.st_dev && named.st_ino == running.st_ino;
    return intern(is_same ? path : link);
}

bool procfs_is_foreign(pid_t tid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/status", tid);
    return geteuid() != 0 && stat(path, &status) == 0 && status.st_uid != geteuid();
}

long procfs_status_field(pid_t tid, const char *field)
{
    AUTO_FREE struct buf text = {0};
    char label[32];
    snprintf(label, sizeof label, "\n%s:", field);
    const char *line =
        procfs_read(&text, "/proc/%d/status", tid) ? strstr(buf_text(&text), label) : NULL;
    return line ? strtol(line + strlen(label), NULL, 10) : -1;
}

pid_t procfs_process_of(pid_t tid)
{
    return (pid_t)procfs_status_field(tid, "Tgid");
}

struct thread_usage procfs_thread_usage(pid_t tid)
{
    struct thread_usage usage = {0};
    AUTO_FREE struct buf text = {0};
    struct task_status status;
    if (procfs_read(&text, "/proc/%d/schedstat", tid))
        sscanf(buf_text(&text), "%" SCNu64 " %" SCNu64 " %" SCNu64, &usage.time, &usage.ready,
               &usage.turns);
    if (!usage.turns && procfs_status(tid, tid, &status))
        usage.time = status.own_time;
    return usage;
}

size_t procfs_read_memory(pid_t tid, uint64_t address, void *out, size_t size)
{
    size = MIN(size, MEMORY_READ_MAX);
    /* A partial read is only promised to end between two pieces. */
    struct iovec local = {out, size}, pieces[MEMORY_READ_MAX / SMALLEST_PAGE + 1];
    size_t count = 0;
    for (size_t done = 0; done < size; done += pieces[count++].iov_len)
        pieces[count] =
            (struct iovec){(void *)(address + done),
                           MIN(size - done, SMALLEST_PAGE - (address + done) % SMALLEST_PAGE)};
    ssize_t got = process_vm_readv(tid, &local, 1, pieces, count, 0);
    if (got < 0 && (errno == EPERM || errno == ENOSYS)) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/mem", tid);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd >= 0) {
            got = pread(fd, out, size, (off_t)address);
            close(fd);
        }
    }
    return (size_t)MAX(got, 0);
}

static void list_numbered(const char *path, pid_vec *out)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            vec_push(out, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

void procfs_list_processes(pid_vec *out)
{
    list_numbered("/proc", out);
}

void procfs_list_threads(pid_t pid, pid_vec *out)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    list_numbered(path, out);
}

void procfs_list_children(pid_t pid, pid_vec *out)
{
    AUTO_FREE pid_vec threads = {0};
    AUTO_FREE struct buf text = {0};
    procfs_list_threads(pid, &threads);
    vec_each (tid, &threads) {
        if (!procfs_read(&text, "/proc/%d/task/%d/children", pid, *tid))
            continue;
        char *at = (char *)buf_text(&text);
        for (long child; (child = strtol(at, &at, 10)) > 0;)
            vec_push(out, (pid_t)child);
    }
}

void procfs_add_descendants(pid_vec *pids, uint64_t since)
{
    /* Not every kernel lists children. Without that, any process is a candidate. */
    bool lists_children = access("/proc/thread-self/children", R_OK) == 0;
    AUTO_FREE struct index_map known = {0};
    AUTO_FREE pid_vec candidates = {0};
    vec_each (pid, pids)
        index_map_insert(&known, *pid, NULL);
    for (size_t asked = 0; asked < pids->count;) {
        candidates.count = 0;
        if (lists_children) {
            procfs_list_children(pids->items[asked++], &candidates);
        } else {
            procfs_list_processes(&candidates);
            asked = pids->count;
        }
        vec_each (pid, &candidates) {
            struct task_status status;
            if (!index_map_find(&known, *pid) && procfs_status(*pid, *pid, &status) &&
                index_map_find(&known, status.parent) && status.started >= since) {
                index_map_insert(&known, *pid, NULL);
                vec_push(pids, *pid);
            }
        }
    }
}

static bool take_cpu(const char **text, unsigned long *out)
{
    if (!isdigit((unsigned char)**text))
        return false;
    *out = strtoul(*text, (char **)text, 10);
    return *out < CPUS_MAX;
}

bool cpus_parse(const char *text, u32_vec *out)
{
    bool listed[CPUS_MAX] = {0};
    for (;; text++) {
        unsigned long first, last;
        if (!take_cpu(&text, &first))
            return false;
        last = first;
        if (*text == '-') {
            text++;
            if (!take_cpu(&text, &last) || last < first)
                return false;
        }
        while (first <= last)
            listed[first++] = true;
        if (*text != ',')
            break;
    }
    if (*text && strcmp(text, "\n"))
        return false;
    for (uint32_t cpu = 0; cpu < CPUS_MAX; cpu++)
        if (listed[cpu])
            vec_push(out, cpu);
    return true;
}

void cpus_list_online(u32_vec *out)
{
    AUTO_FREE struct buf text = {0};
    if (!procfs_read(&text, "/sys/devices/system/cpu/online") || !cpus_parse(buf_text(&text), out))
        for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
            vec_push(out, (uint32_t)cpu);
}
