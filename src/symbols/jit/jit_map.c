#include "symbols/jit/jit_map.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/map.h"

enum { JIT_MAP_SIZE_MAX = 256 << 20, LINE_LENGTH_MAX = 16 << 10 };

enum jit_state { JIT_MISSING, JIT_UNTRUSTED, JIT_OPEN, JIT_TOO_BIG };

struct jit_map {
    const char *path;
    bool is_live, force, comes_at_exit;
    uid_t owner;
    time_t started; /* a file from before then is that of an earlier process with this pid */
    _Atomic enum jit_state state;
    atomic_uint generation;

    pthread_mutex_t looking; /* guards these two, and `fd` until the state is JIT_OPEN */
    int fd;
    off_t size_seen;

    pthread_mutex_t reading; /* guards what follows */
    uint32_t generation_read;
    uint64_t read_at;
    off_t size_read;
    uint64_t tail_hash;
    struct buf line;
    range_index ranges;
    string_vec names;
    struct arena storage;
};

/* A process names the file after the pid that it has in its own namespace, which is listed last. */
static void identify_process(pid_t pid, long *own_pid, uid_t *owner)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/status", (int)pid);
    AUTO_FREE struct buf status = {0};
    error_free(file_read(path, 1 << 16, &status));
    char *pids = strstr(buf_text(&status), "\nNSpid:"),
         *users = strstr(buf_text(&status), "\nUid:");
    for (pids = pids ? pids + strlen("\nNSpid:") : ""; *pids == '\t';)
        *own_pid = strtol(pids + 1, &pids, 10);
    if (users && strtol(users + strlen("\nUid:"), &users, 10) >= 0)
        *owner = strtol(users, NULL, 10); /* the effective one */
}

/* In seconds since 1970, a little early; 0 if not known. */
static time_t start_time_of(pid_t pid)
{
    enum { FIELDS_AFTER_NAME = 20, SLACK_SECONDS = 2 };
    AUTO_FREE char *path = xasprintf("/proc/%d/stat", (int)pid);
    AUTO_FREE struct buf status = {0};
    error_free(file_read(path, 1 << 16, &status));
    const char *field = strrchr(buf_text(&status), ')');
    for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    time_t booted = time(NULL) - uptime.tv_sec - SLACK_SECONDS;
    time_t started = field ? booted + strtol(field, NULL, 10) / sysconf(_SC_CLK_TCK) : 0;
    return started;
}

static bool was_started_with(pid_t pid, const char *option)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/cmdline", (int)pid);
    AUTO_FREE struct buf words = {0};
    error_free(file_read(path, 1 << 20, &words));
    return memmem(buf_text(&words), words.length, option, strlen(option)) != NULL;
}

/* The folder is not followed through a link either: a container decides what its /tmp is. */
static enum jit_state open_map(struct jit_map *map)
{
    struct stat status;
    AUTO_FREE char *folder = xstrndup(map->path, strrchr(map->path, '/') - map->path);
    bool is_linked = strcmp(folder, "/tmp") && !lstat(folder, &status) && S_ISLNK(status.st_mode);
    if (is_linked)
        return JIT_UNTRUSTED;
    struct error *error = file_open_regular(map->path, O_NOFOLLOW, &map->fd, &status);
    if (error) {
        enum jit_state state = error->code == ENOENT ? JIT_MISSING : JIT_UNTRUSTED;
        error_free(error);
        return state;
    }
    bool is_trusted =
        map->force || !status.st_uid || status.st_uid == geteuid() || status.st_uid == map->owner;
    if (is_trusted && status.st_mtime >= map->started)
        return JIT_OPEN;
    close(map->fd);
    map->fd = -1;
    return is_trusted ? JIT_MISSING : JIT_UNTRUSTED;
}

static void look_at_file(struct jit_map *map)
{
    if (pthread_mutex_trylock(&map->looking))
        return;
    if (map->fd < 0)
        map->state = open_map(map);
    struct stat status;
    if (map->fd >= 0 && !fstat(map->fd, &status) && status.st_size != map->size_seen) {
        map->size_seen = status.st_size;
        map->generation++;
    }
    pthread_mutex_unlock(&map->looking);
}

struct jit_map *jit_map_new(pid_t pid, bool is_live, const char *root, bool force)
{
    struct jit_map *map = xcalloc(1, sizeof *map);
    long own_pid = pid;
    if (is_live) {
        identify_process(pid, &own_pid, &map->owner);
        map->started = start_time_of(pid);
        map->comes_at_exit = was_started_with(pid, "-XX:+DumpPerfMapAtExit");
    }
    map->path = intern_printf("%s/tmp/perf-%ld.map", root, own_pid);
    map->is_live = is_live;
    map->force = force;
    map->fd = -1;
    look_at_file(map);
    return map;
}

void jit_map_free(struct jit_map *map)
{
    if (!map)
        return;
    if (map->fd >= 0)
        close(map->fd);
    buf_free(&map->line);
    vec_free(&map->ranges);
    vec_free(&map->names);
    arena_free(&map->storage);
    free(map);
}

uint32_t jit_map_generation(struct jit_map *map)
{
    if (map->is_live)
        look_at_file(map);
    return map->generation;
}

static bool parse_hex(const char **text, uint64_t *out)
{
    char *end;
    if (!isxdigit((uint8_t) * *text))
        return false;
    *out = strtoull(*text, &end, 16);
    *text = end + strspn(end, " \t");
    return *text > end;
}

bool jit_map_parse_line(const char *line, struct elf_range *range, const char **name)
{
    uint64_t start, size;
    if (!parse_hex(&line, &start) || !parse_hex(&line, &size) || !*line || start + size <= start)
        return false;
    *range = (struct elf_range){{start}, {start + size}};
    *name = line;
    return true;
}

/* A line counts once its newline is there, since the rest of it may be still to come. */
static void take_bytes(struct jit_map *map, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', end - bytes);
        size_t length = (newline ?: end) - bytes;
        buf_add(&map->line, bytes, MIN(length, LINE_LENGTH_MAX - map->line.length));
        if (!newline)
            return;
        struct elf_range range;
        const char *name;
        if (jit_map_parse_line(buf_text(&map->line), &range, &name)) {
            range_index_add(&map->ranges, range.start.v, range.end.v, map->names.count);
            vec_push(&map->names, arena_strdup(&map->storage, name));
        }
        buf_truncate(&map->line, 0);
        bytes = newline + 1;
    }
}

/* Of the bytes that were read last. If they change, the runtime has written its map anew. */
static uint64_t hash_tail(const struct jit_map *map)
{
    char tail[256];
    size_t size = MIN(sizeof tail, (size_t)map->size_read);
    ssize_t got = pread(map->fd, tail, size, map->size_read - size);
    return hash_bytes(tail, MAX(got, 0));
}

static void read_new_lines(struct jit_map *map)
{
    uint32_t generation = map->generation;
    if (map->state != JIT_OPEN || generation == map->generation_read)
        return;
    map->generation_read = generation;
    if (hash_tail(map) != map->tail_hash) {
        map->size_read = 0;
        map->ranges.count = map->names.count = 0;
        buf_truncate(&map->line, 0);
        arena_free(&map->storage);
    }
    char chunk[64 << 10];
    for (ssize_t got; (got = pread(map->fd, chunk, sizeof chunk, map->size_read)) > 0;) {
        take_bytes(map, chunk, got);
        map->size_read += got;
        if (map->size_read >= JIT_MAP_SIZE_MAX) {
            map->state = JIT_TOO_BIG;
            break;
        }
    }
    map->tail_hash = hash_tail(map);
    range_index_finish(&map->ranges);
    map->read_at = clock_now();
}

const char *jit_map_name_at(struct jit_map *map, uint64_t address)
{
    enum { QUICK_TO_SORT = 4096 };
    pthread_mutex_lock(&map->reading);
    /* New lines mean sorting them all, which a busy runtime would cause for each address. */
    if (map->is_live && (map->names.count < QUICK_TO_SORT || clock_now() - map->read_at > TICK_NS))
        look_at_file(map);
    read_new_lines(map);
    const struct indexed_range *range = range_index_find_greatest(&map->ranges, address);
    const char *name = range ? intern(map->names.items[range->value]) : NULL;
    pthread_mutex_unlock(&map->reading);
    return name;
}

const char *jit_map_health(struct jit_map *map, const char *object_name, const char *advice,
                           note_vec *notes)
{
    enum jit_state state = map->state;
    if (state == JIT_MISSING)
        notes_add(notes, "no-jit-map", object_name, advice,
                  "generated code has no names without %s", map->path);
    if (state == JIT_UNTRUSTED)
        notes_add(notes, "untrusted-jit-map", object_name,
                  map->force || map->is_live
                      ? "make it a readable plain file of yours"
                      : "make it a readable plain file of yours; -f accepts any owner",
                  "%s is a link, is unreadable or belongs to another user, so it is not used",
                  map->path);
    if (state == JIT_TOO_BIG)
        notes_add(notes, "jit-map-too-big", object_name, "have the runtime list only functions",
                  "only the first %d MiB of %s are read", JIT_MAP_SIZE_MAX >> 20, map->path);
    return state >= JIT_OPEN ? map->path : NULL;
}

bool jit_map_is_open(struct jit_map *map)
{
    return map->state >= JIT_OPEN;
}

bool jit_map_comes_at_exit(const struct jit_map *map)
{
    return map->comes_at_exit;
}
