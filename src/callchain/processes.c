#include "callchain/processes.h"

#include <fnmatch.h>
#include <time.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "callchain/user_mapping.h"
#include "symbols/jit/generated.h"
#include "symbols/jit/jit_dump.h"
#include "symbols/jit/runtime.h"

#define KERNEL_PATH "[kernel.kallsyms]"

/* Interned text is never freed. */
enum { COMMAND_LINES_BYTES_MAX = 32 << 20 };

MAP_DEFINE(task_map, pid_t, struct task *);
MAP_DEFINE(process_map, pid_t, struct process *);

struct processes {
    const struct source_info *info;
    struct object_store *objects;
    struct task_map tasks;
    struct process_map by_pid;
    struct task *last_task;
    /* The kernel's mapping often claims the addresses of its modules too, so it is kept apart. */
    struct mapping kernel;
    struct address_space *modules;
    uint32_t last_serial;
    bool has_dropped_mappings, has_jit_dump;
    struct index_map command_lines; /* a set of the interned ones */
    size_t command_line_bytes;
    uint32_t exit_count;
    pid_t exited[EXITED_THREADS_KEPT]; /* by exit number, as a ring */
};

static void cover(struct processes *processes, struct address_space *space,
                  const struct mapping *added)
{
    if (!address_space_cover(space, added, processes->last_serial + 1))
        processes->has_dropped_mappings = true;
    processes->last_serial = MAX(processes->last_serial, space->serial);
}

/* The process's address space, which nobody else shares from now on. */
static struct address_space *space_to_change(struct processes *processes, struct process *process)
{
    struct address_space *old = process->space;
    if (!old || old->users > 1) {
        process->space = address_space_new(old, ++processes->last_serial);
        address_space_release(old);
    }
    return process->space;
}

static struct process *process_start(struct processes *processes, pid_t pid)
{
    struct process *process = xcalloc(1, sizeof *process);
    process->pid = pid;
    return *process_map_insert(&processes->by_pid, pid, NULL) = process;
}

static struct process *process_get(struct processes *processes, pid_t pid)
{
    struct process **found = process_map_find(&processes->by_pid, pid);
    return found ? *found : process_start(processes, pid);
}

static void process_leave(struct processes *processes, struct process *process)
{
    if (!process || --process->thread_count)
        return;
    struct process **listed = process_map_find(&processes->by_pid, process->pid);
    if (listed && *listed == process)
        process_map_remove(&processes->by_pid, process->pid);
    address_space_release(process->space);
    address_space_release(process->before_exec);
    free(process);
}

static void task_join(struct processes *processes, struct task *task, struct process *process)
{
    process->thread_count++;
    process_leave(processes, task->process);
    task->process = process;
}

/* Makes a thread with no name and no process yet, or makes over the one that had its number. */
static struct task *task_start(struct processes *processes, pid_t tid)
{
    struct task **slot = task_map_insert(&processes->tasks, tid, NULL);
    if (!*slot)
        *slot = xcalloc(1, sizeof **slot);
    **slot = (struct task){.tid = tid, .process = (*slot)->process};
    if (tid == 0) {
        (*slot)->comm = intern("swapper");
        (*slot)->is_named = true;
    }
    return *slot;
}

static struct task *task_get(struct processes *processes, pid_t pid, pid_t tid)
{
    struct task *task = processes->last_task;
    if (!task || task->tid != tid) {
        struct task **found = task_map_find(&processes->tasks, tid);
        task = processes->last_task = found ? *found : task_start(processes, tid);
    }
    if (!task->process || (task->process->pid != pid && pid != -1))
        task_join(processes, task, process_get(processes, pid));
    return task;
}

const struct task *processes_task(struct processes *processes, pid_t pid, pid_t tid)
{
    struct task *task = task_get(processes, pid, tid);
    if (!task->comm) {
        AUTO_FREE char *name = xasprintf(":%d", tid);
        task->comm = intern(name);
    }
    if (!task->process->command_line)
        task->process->command_line = intern_printf("[%s]", task->comm);
    return task;
}

static void apply_comm(struct processes *processes, const struct record *record)
{
    struct task *task = task_get(processes, record->pid, record->tid);
    task->comm = intern(record->comm.name);
    task->is_named = true;
    struct process *process = task->process;
    process->knows_command_line &= !record->comm.is_exec;
    if (!process->knows_command_line && task->tid == process->pid)
        process->command_line = intern_printf("[%s]", task->comm);
    if (!record->comm.is_exec)
        return;
    /* A thread that calls exec takes over the number of the leader, whose exit came first. */
    task->exit_number = 0;
    process->program.object = process->runtime = NULL;
    if (process->space) {
        address_space_release(process->before_exec);
        process->before_exec = process->space;
        process->space = NULL;
    }
}

static void apply_command_line(struct processes *processes, const struct record *record)
{
    struct process *process = task_get(processes, record->pid, record->tid)->process;
    process->knows_command_line = processes->command_line_bytes <= COMMAND_LINES_BYTES_MAX;
    process->command_line = process->knows_command_line ? intern(record->command_line) : NULL;
    if (process->command_line &&
        set_add(&processes->command_lines, (uintptr_t)process->command_line))
        processes->command_line_bytes += strlen(process->command_line);
}

static void apply_fork(struct processes *processes, const struct record *record)
{
    const struct task *parent =
        task_get(processes, record->task.parent_pid, record->task.parent_tid);
    const char *comm = parent->is_named ? parent->comm : NULL;
    struct process *process;
    if (record->pid == record->task.parent_pid || record->pid != record->tid) {
        process = process_get(processes, record->pid);
    } else {
        struct address_space *space = record->task.was_running ? NULL : parent->process->space;
        process = process_start(processes, record->pid);
        process->space = space;
        if (!record->task.was_running) {
            process->command_line = parent->process->command_line;
            process->knows_command_line = parent->process->knows_command_line;
        }
        if (space) {
            space->users++;
            process->program = parent->process->program;
            process->runtime = parent->process->runtime;
        }
    }
    struct task *task = task_start(processes, record->tid);
    task_join(processes, task, process);
    if (comm) {
        task->comm = comm;
        task->is_named = true;
    }
}

static void apply_exit(struct processes *processes, const struct record *record)
{
    struct task **found = task_map_find(&processes->tasks, record->tid);
    if (!found || (*found)->exit_number)
        return;
    uint32_t number = (*found)->exit_number = ++processes->exit_count;
    pid_t *slot = &processes->exited[number % EXITED_THREADS_KEPT], oldest = *slot;
    *slot = record->tid;
    found = number > EXITED_THREADS_KEPT ? task_map_find(&processes->tasks, oldest) : NULL;
    if (found && (*found)->exit_number == number - EXITED_THREADS_KEPT) {
        process_leave(processes, (*found)->process);
        free(*found);
        task_map_remove(&processes->tasks, oldest);
        processes->last_task = NULL;
    }
}

static struct object_key key_of(const struct processes *processes, const struct record *record)
{
    const struct mmap_record *mmap = &record->mmap;
    uint64_t end;
    if (__builtin_add_overflow(mmap->start.v, mmap->length, &end))
        end = UINT64_MAX;
    return (struct object_key){
        .path = mmap->path,
        .build_id = mmap->build_id,
        .device = mmap->device,
        .inode = mmap->inode,
        .pid = record->pid,
        .start = mmap->start,
        .end = {end},
        .is_live = processes->info->is_live,
        .mapped_at = record->time,
        .recorded_by = processes->info->written_at,
        .kernel_release = processes->info->kernel_release,
    };
}

static const struct mapping *apply_kernel_mmap(struct processes *processes,
                                               const struct record *record)
{
    struct object_key key = key_of(processes, record);
    processes->modules->serial = ++processes->last_serial;
    if (text_starts_with(key.path, KERNEL_PATH)) {
        key.kind = OBJECT_KERNEL;
        key.anchor_name =
            key.path[strlen(KERNEL_PATH)] ? intern(key.path + strlen(KERNEL_PATH)) : "_text";
        key.anchor.v = record->mmap.offset;
        key.path = KERNEL_PATH;
        if (!key.end.v)
            key.end.v = UINT64_MAX;
        struct object *object = object_store_get(processes->objects, &key);
        processes->kernel = (struct mapping){key.start, key.end, {key.start.v}, object};
        return &processes->kernel;
    }
    if (key.start.v == key.end.v)
        return NULL;
    key.kind = OBJECT_MODULE;
    struct mapping module = {key.start, key.end, {0}, object_store_get(processes->objects, &key)};
    cover(processes, processes->modules, &module);
    return address_space_find(processes->modules, key.start);
}

static void remember_object(struct process *process, const struct mapping *mapping)
{
    struct object *object = mapping->object;
    if (object->kind == OBJECT_FILE && !process->program.object)
        process->program = *mapping;
    if (object->kind == OBJECT_JIT)
        process->generated = object;
    else if (runtime_of_file(object))
        process->runtime = object;
    if (process->runtime && process->generated)
        runtime_link(process->runtime, process->generated);
    if (object->kind == OBJECT_FILE && !fnmatch("libc[.-]*so*", object->name, 0))
        process->c_library = *mapping;
    const struct mapping *library = &process->c_library;
    if (library->object && process->generated && object_jit_dump(process->generated))
        jit_dump_follow_writer(object_jit_dump(process->generated), process->pid, library->object,
                               library->start, library->offset);
}

/* A runtime maps its dump only so that a profiler learns of it. */
static void use_jit_dump(struct processes *processes, struct object_key key)
{
    const struct perf_event_attr *attr = &processes->info->events.items[0].attr;
    bool shares_clock =
        processes->info->is_live || (attr->use_clockid && attr->clockid == CLOCK_MONOTONIC &&
                                     attr->sample_type & PERF_SAMPLE_TIME);
    const char *path = key.path;
    key.kind = OBJECT_JIT;
    key.path = "//anon";
    processes->has_jit_dump = true;
    generated_use_dump(object_store_get(processes->objects, &key), path, shares_clock);
}

static const struct mapping *apply_user_mmap(struct processes *processes,
                                             const struct record *record)
{
    struct object_key key = key_of(processes, record);
    struct process *process = task_get(processes, record->pid, record->tid)->process;
    if (path_is_jit_dump(key.path)) {
        use_jit_dump(processes, key);
        /* Its generated code gets other locations from here on. */
        struct address_space *space = process->space ? space_to_change(processes, process) : NULL;
        if (space)
            space->serial = ++processes->last_serial;
    }
    if (key.start.v == key.end.v || (!record->mmap.executable && !process->space))
        return NULL;
    struct mapping mapping = {.start = key.start, .end = key.end}, moved;
    if (record->mmap.executable)
        mapping = user_mapping_of(processes->objects, key, (file_off){record->mmap.offset});
    if (mapping.object)
        remember_object(process, &mapping);
    bool is_moved = mapping.object && mapping.object->kind == OBJECT_JIT &&
                    user_mapping_find_moved(process->space, &process->program, &mapping, &moved);
    cover(processes, space_to_change(processes, process), &mapping);
    if (is_moved)
        cover(processes, process->space, &moved);
    return is_moved ? NULL : address_space_find(process->space, key.start);
}

const struct mapping *processes_apply(struct processes *processes, const struct record *record)
{
    bool is_guest = record->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
                    record->cpumode == PERF_RECORD_MISC_GUEST_USER;
    if (record->kind == RECORD_MMAP && record->cpumode == PERF_RECORD_MISC_KERNEL)
        return apply_kernel_mmap(processes, record);
    if (record->kind == RECORD_MMAP && !is_guest)
        return apply_user_mmap(processes, record);
    if (record->kind == RECORD_COMM)
        apply_comm(processes, record);
    else if (record->kind == RECORD_COMMAND_LINE)
        apply_command_line(processes, record);
    else if (record->kind == RECORD_FORK)
        apply_fork(processes, record);
    else if (record->kind == RECORD_EXIT)
        apply_exit(processes, record);
    return NULL;
}

bool processes_change_is_shared(const struct processes *processes, const struct record *record)
{
    if (record->kind != RECORD_MMAP)
        return false;
    struct process **process = process_map_find(&processes->by_pid, record->pid);
    return record->cpumode == PERF_RECORD_MISC_KERNEL || path_is_jit_dump(record->mmap.path) ||
           (record->mmap.executable && process && ((*process)->runtime || (*process)->generated));
}

bool processes_have_jit_dump(const struct processes *processes)
{
    return processes->has_jit_dump;
}

const struct mapping *processes_find_kernel(const struct processes *processes, run_addr address)
{
    const struct mapping *module = address_space_find(processes->modules, address);
    const struct mapping *kernel = &processes->kernel;
    if (module)
        return module;
    return address.v >= kernel->start.v && address.v < kernel->end.v ? kernel : NULL;
}

uint32_t processes_kernel_serial(const struct processes *processes)
{
    return processes->modules->serial;
}

void processes_add_notes(const struct processes *processes, note_vec *notes)
{
    if (processes->has_dropped_mappings)
        notes_add(notes, "too-many-mappings", NULL, "profile a shorter run",
                  "a process mapped code at over %d places, and what it mapped later has no names",
                  MAPPINGS_MAX);
    if (processes->command_line_bytes > COMMAND_LINES_BYTES_MAX)
        notes_add(notes, "too-many-command-lines", NULL, "profile a shorter run",
                  "after %d MiB of command lines, later ones were not kept",
                  COMMAND_LINES_BYTES_MAX >> 20);
}

struct processes *processes_new(const struct source_info *info, struct object_store *objects)
{
    struct processes *processes = xcalloc(1, sizeof *processes);
    processes->info = info;
    processes->objects = objects;
    processes->modules = address_space_new(NULL, ++processes->last_serial);
    return processes;
}

void processes_free(struct processes *processes)
{
    map_each (slot, &processes->tasks) {
        process_leave(processes, slot->value->process);
        free(slot->value);
    }
    task_map_free(&processes->tasks);
    process_map_free(&processes->by_pid);
    index_map_free(&processes->command_lines);
    address_space_release(processes->modules);
    free(processes);
}
