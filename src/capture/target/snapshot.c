#include "capture/target/snapshot.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "capture/target/moved_program.h"

#define KERNEL_HALF (UINT64_C(1) << 63)

void snapshot_add(struct snapshot *snapshot, struct record record)
{
    record.time = snapshot->time;
    record.cpu = -1;
    record.cpumode = record.pid < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    if (record.kind == RECORD_MMAP)
        record.mmap.path = arena_strdup(&snapshot->payloads, record.mmap.path);
    else if (record.kind == RECORD_COMM)
        record.comm.name = arena_strdup(&snapshot->payloads, record.comm.name);
    vec_push(&snapshot->records, record);
}

static void add_mapping(struct snapshot *snapshot, pid_t pid, struct mmap_record mapping)
{
    mapping.executable = true;
    snapshot_add(snapshot,
                 (struct record){.kind = RECORD_MMAP, .pid = pid, .tid = pid, .mmap = mapping});
}

static struct build_id read_build_id(const char *path)
{
    struct build_id id = {0};
    AUTO_FREE struct buf notes = {0};
    procfs_read(&notes, "%s", path);
    struct cursor cursor = cursor_over(notes.data, notes.length, false);
    while (!cursor.failed && !id.size) {
        uint64_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        const uint8_t *name = cursor_take(&cursor, (name_size + 3) / 4, 4);
        const uint8_t *bytes = cursor_take(&cursor, (size + 3) / 4, 4);
        if (bytes && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4)) {
            id.size = (uint8_t)MIN(size, BUILD_ID_MAX);
            memcpy(id.bytes, bytes, id.size);
        }
    }
    return id;
}

/* It is near the start of kallsyms, which takes the kernel 100 ms to print in full. */
static uint64_t find_kernel_anchor(const char **name)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return 0;
    uint64_t anchor = 0;
    char line[1024];
    for (int lines_left = -1; lines_left && fgets(line, sizeof line, symbols); lines_left--) {
        bool is_text = text_ends_with(line, " _text\n");
        if (is_text || text_ends_with(line, " _stext\n")) {
            anchor = strtoull(line, NULL, 16);
            *name = is_text ? KERNEL_MAPPING "_text" : KERNEL_MAPPING "_stext";
            lines_left = is_text ? 1 : 16; /* some kernels list no _text */
        }
    }
    fclose(symbols);
    return anchor;
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct record *)a)->mmap.start.v,
                   ((const struct record *)b)->mmap.start.v);
}

static void add_modules(struct snapshot *snapshot)
{
    size_t first = snapshot->records.count;
    struct buf text = {0};
    char *rest = procfs_read(&text, "/proc/modules") ? text.data : NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct mmap_record mapping = {0};
        char name[64], path[128];
        if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &mapping.length,
                   &mapping.start.v) != 3 ||
            !mapping.start.v)
            continue;
        snprintf(path, sizeof path, "/sys/module/%s/notes/.note.gnu.build-id", name);
        mapping.build_id = read_build_id(path);
        snprintf(path, sizeof path, "[%s]", name);
        mapping.path = path;
        add_mapping(snapshot, -1, mapping);
    }
    buf_free(&text);

    /* A module's size counts its data, which newer kernels put elsewhere. */
    struct record *modules = snapshot->records.items + first;
    size_t count = snapshot->records.count - first;
    qsort(modules, count, sizeof *modules, compare_starts);
    for (size_t i = 1; i < count; i++)
        modules[i - 1].mmap.length =
            MIN(modules[i - 1].mmap.length, modules[i].mmap.start.v - modules[i - 1].mmap.start.v);
}

bool snapshot_add_kernel(struct snapshot *snapshot)
{
    struct mmap_record kernel = {.path = KERNEL_MAPPING "_text"};
    kernel.offset = find_kernel_anchor(&kernel.path);
    kernel.start.v = kernel.offset ? kernel.offset : KERNEL_HALF;
    kernel.length = UINT64_MAX - kernel.start.v;
    kernel.build_id = read_build_id("/sys/kernel/notes");
    add_mapping(snapshot, -1, kernel);
    add_modules(snapshot);
    return kernel.offset != 0;
}

void snapshot_add_mappings(struct snapshot *snapshot, pid_t pid, const char *maps)
{
    char *text = xstrdup(maps), *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *permissions = strchr(line, ' ');
        if (!permissions || strnlen(permissions, 4) < 4 || permissions[3] != 'x')
            continue;
        struct mmap_record mapping = {0};
        uint64_t end;
        unsigned major, minor;
        int path_at;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
                   &mapping.start.v, &end, &mapping.offset, &major, &minor, &mapping.inode,
                   &path_at) != 6)
            continue;
        mapping.length = end - mapping.start.v;
        mapping.device = makedev(major, minor);
        mapping.path = line + path_at;
        if (!*mapping.path || text_starts_with(mapping.path, "[anon:")) {
            mapping.path = "//anon";
            mapping.offset = mapping.start.v;
            moved_program_restore(pid, &mapping);
        }
        add_mapping(snapshot, pid, mapping);
    }
    free(text);
}

static void add_thread(struct snapshot *snapshot, pid_t pid, pid_t tid)
{
    struct task_status status;
    if (!procfs_status(pid, tid, &status))
        return;
    pid_t parent = tid == pid ? status.parent : pid;
    snapshot_add(snapshot, (struct record){.kind = RECORD_FORK,
                                           .pid = pid,
                                           .tid = tid,
                                           .task = {parent, parent, .was_running = true}});
    snapshot_add(
        snapshot,
        (struct record){.kind = RECORD_COMM, .pid = pid, .tid = tid, .comm.name = status.name});
}

static void add_process(struct snapshot *snapshot, pid_t pid)
{
    AUTO_FREE pid_vec threads = {0};
    AUTO_FREE struct buf maps = {0};
    procfs_list_threads(pid, &threads);
    vec_each (tid, &threads) {
        add_thread(snapshot, pid, *tid);
        /* A main thread that has ended ahead of the others shows no mappings. */
        if (!maps.length)
            procfs_read(&maps, "/proc/%d/task/%d/maps", pid, *tid);
    }
    snapshot_add_mappings(snapshot, pid, buf_text(&maps));
}

void snapshot_add_scope(struct snapshot *snapshot, const struct scope *scope)
{
    AUTO_FREE pid_vec pids = {0};
    scope_list_processes(scope, &pids);
    if (scope_is_system_wide(scope))
        snapshot_add(snapshot, (struct record){.kind = RECORD_COMM, .comm.name = "swapper"});
    vec_each (pid, &pids)
        add_process(snapshot, *pid);
}

bool snapshot_next(struct snapshot *snapshot, struct record *out)
{
    if (snapshot->given < snapshot->records.count) {
        *out = snapshot->records.items[snapshot->given++];
        return true;
    }
    if (snapshot->given)
        snapshot_free(snapshot);
    return false;
}

void snapshot_free(struct snapshot *snapshot)
{
    vec_free(&snapshot->records);
    arena_free(&snapshot->payloads);
    *snapshot = (struct snapshot){.time = snapshot->time};
}
