/* Sites as debug-register breakpoints that the tracer sets. A hit stops its thread, so every
 * register and all memory can be read, and it needs neither privileges nor perf events. The tracer
 * knows sites by file and offset; we tell it which files hold the probed code. */
#include "probe/backends/ptrace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/ptrace/tracee.h"
#include "capture/refusal.h"
#include "probe/backends/probed_code.h"
#include "symbols/elf/dynamic.h"

struct mapped_file {
    uint64_t device, inode;
    struct object *object;
};

struct traced_trap {
    struct trap *trap;
    enum trap_mode mode;
    bool is_in_force; /* it has been armed for good at least once */
    uint64_t lost;
};

struct tracing {
    struct tracer_channel *channel;
    bool has_joined;
    unsigned registers;
    struct processes *processes;
    VEC(struct mapped_file) files;
    VEC(struct traced_trap) traps;
    const struct tracer_report *report; /* of the record that was last given out */
};

static uint32_t tag_of(const struct trap *trap)
{
    return trap->number << TRIGGER_BITS;
}

/* NULL unless it is armed. */
static struct traced_trap *find_trap(const struct tracing *tracing, uint32_t tag)
{
    vec_each (traced, &tracing->traps)
        if (tag_of(traced->trap) == tag)
            return traced;
    return NULL;
}

static void send_site(const struct tracing *tracing, const struct mapped_file *file,
                      struct tracer_site site)
{
    site.device = file->device;
    site.inode = file->inode;
    tracer_channel_send(tracing->channel, (struct tracer_request){TRACER_SITE, .site = site});
}

static void send_mode(const struct tracing *tracing, uint32_t tag, enum trap_mode mode)
{
    tracer_channel_send(tracing->channel,
                        (struct tracer_request){TRACER_MODE, .trap = tag, .mode = mode});
}

/* Returns whether the file holds the trap's code. */
static bool send_sites(const struct tracing *tracing, const struct trap *trap,
                       const struct mapped_file *file)
{
    const struct probe *probe = trap->probe;
    if (!probed_object_is(file->object, probe->object))
        return false;
    for (uint32_t i = 0; i < probe->sites.count; i++) {
        const struct probe_site *site = &probe->sites.items[i];
        if (trap_stops_at(trap, site))
            send_site(tracing, file,
                      (struct tracer_site){
                          .trap = tag_of(trap),
                          .part = i,
                          .offset = site->offset.v,
                          .semaphore = site->semaphore.v ? site->semaphore.v - site->address.v : 0,
                          .has_budget = trap->has_budget,
                          .is_timed = probe->timing});
    }
    return true;
}

/* A dynamic linker calls this function for a debugger's sake, before new code can run. */
static void send_loader_site(const struct tracing *tracing, const struct mapped_file *file)
{
    elf_addr address;
    file_off offset;
    if (text_starts_with(file->object->name, "ld-") &&
        dynamic_find_version(file->object, "_dl_debug_state", NULL, &address.v) &&
        object_elf_to_offset(file->object, address, &offset)) {
        send_site(tracing, file, (struct tracer_site){.trap = LOADER_TRAP, .offset = offset.v});
        send_mode(tracing, LOADER_TRAP, TRAP_BURST);
    }
}

static void send_all_sites(const struct tracing *tracing, const struct trap *trap)
{
    vec_each (file, &tracing->files)
        send_sites(tracing, trap, file);
}

/* A file that is written over keeps its inode, and the sites in it would be in other code. */
static void replace_file(struct tracing *tracing, struct mapped_file *file, struct object *object)
{
    struct object *former = file->object;
    file->object = object;
    vec_each (traced, &tracing->traps) {
        struct object *probed = traced->trap->probe->object;
        if (probed_object_is(former, probed) == probed_object_is(object, probed))
            continue;
        send_mode(tracing, tag_of(traced->trap), TRAP_GONE);
        send_all_sites(tracing, traced->trap);
        send_mode(tracing, tag_of(traced->trap), traced->mode);
    }
}

static void note_file(struct tracing *tracing, struct mapped_file found)
{
    vec_each (file, &tracing->files)
        if (file->device == found.device && file->inode == found.inode)
            return replace_file(tracing, file, found.object);
    vec_push(&tracing->files, found);
    send_loader_site(tracing, &found);
    vec_each (traced, &tracing->traps)
        if (send_sites(tracing, traced->trap, &found))
            send_mode(tracing, tag_of(traced->trap), traced->mode);
}

int tracing_fd(const struct trap_host *host)
{
    return host->tracing && host->tracing->has_joined ? tracer_channel_fd(host->tracing->channel)
                                                      : -1;
}

bool tracing_has_records(const struct trap_host *host)
{
    return tracing_fd(host) >= 0 && tracer_channel_has_report(host->tracing->channel);
}

void tracing_start_round(struct trap_host *host)
{
    if (tracing_fd(host) < 0)
        return;
    tracer_channel_receive(host->tracing->channel);
    if (tracing_fd(host) < 0)
        trap_host_warn(host, error_new("no more hits will come, since the process " TRACER_NAME
                                       " was killed; start hotline again"));
}

bool tracing_next(struct trap_host *host, struct record *out, const struct mapping **mapping)
{
    struct tracing *tracing = host->tracing;
    if (!tracing || !tracing->has_joined)
        return false;
    const struct tracer_report *report;
    while ((report = tracer_channel_next(tracing->channel)) && report->kind != REPORT_RECORD)
        if (report->kind == REPORT_WARNING)
            trap_host_warn(host, error_new("%s", tracer_report_part(report, PART_TEXT).data));
    if (!(tracing->report = report))
        return false;
    *out = report->record;
    *mapping = processes_apply(tracing->processes, out);
    if (*mapping && (*mapping)->object->kind == OBJECT_FILE)
        note_file(tracing,
                  (struct mapped_file){out->mmap.device, out->mmap.inode, (*mapping)->object});
    struct traced_trap *loser = out->kind == RECORD_LOST ? find_trap(tracing, out->event) : NULL;
    if (loser)
        loser->lost += out->lost;
    return true;
}

void tracing_limit_registers(struct trap_host *host, unsigned count)
{
    struct tracing *tracing = host->tracing;
    if (!tracing || count == tracing->registers)
        return;
    tracing->registers = count;
    tracer_channel_send(tracing->channel,
                        (struct tracer_request){TRACER_REGISTERS, .registers = count});
}

void tracing_free(struct trap_host *host)
{
    struct tracing *tracing = host->tracing;
    if (!tracing)
        return;
    processes_free(tracing->processes);
    vec_free(&tracing->files);
    vec_free(&tracing->traps);
    free(tracing);
}

static struct error *check(const struct scope *scope, bool in_kernel)
{
    if (in_kernel || scope_is_system_wide(scope))
        return error_new("ptrace probes cannot watch %s; leave out --prober, and run with sudo",
                         in_kernel ? "the kernel" : "whole CPUs");
    enum arch host = ARCH_HOST;
    if (host != ARCH_X86_64)
        return error_new("ptrace probes work only on x86-64; use --prober uprobe with sudo, or "
                         "--prober breakpoint");
    /* The first meets any filter on system calls, and the second the rules for attaching. */
    pid_t tid = scope->pids.count ? scope->pids.items[0] : scope->tids.items[0];
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    if (ptrace(PTRACE_INTERRUPT, getpid(), NULL, NULL) && errno != ESRCH)
        return ptrace_explain(errno, tid, scope->is_command);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    return fd < 0 && errno == EACCES ? ptrace_explain(EPERM, tid, scope->is_command) : NULL;
}

static struct error *join(struct trap_host *host)
{
    if (!host->tracing)
        host->tracing =
            NEW(struct tracing,
                .channel = tracer_link_channel(target_tracer(host->target), CLIENT_PROBER),
                .registers = DEBUG_REGISTERS, .processes = trap_host_new_processes(host));
    struct tracing *tracing = host->tracing;
    if (tracing->has_joined)
        return NULL;
    vec_each (pid, &host->scope.pids)
        tracer_channel_send(tracing->channel, (struct tracer_request){TRACER_ADOPT, .pid = *pid});
    struct error *error = tracer_channel_join(
        tracing->channel,
        (struct tracer_join){.attr = host->attr, .before_exec = host->before_exec});
    tracing->has_joined = !error;
    tracing->files.count = 0;
    const struct mapping *mapping;
    for (struct record record; tracing_next(host, &record, &mapping);)
        continue;
    return error;
}

static struct error *arm(struct trap *trap)
{
    struct tracing *tracing = trap->host->tracing;
    if (!find_trap(tracing, tag_of(trap))) {
        vec_push(&tracing->traps, {.trap = trap});
        send_all_sites(tracing, trap);
    }
    return NULL;
}

static void set_mode(struct trap *trap, enum trap_mode mode)
{
    struct tracing *tracing = trap->host->tracing;
    struct traced_trap *traced = find_trap(tracing, tag_of(trap));
    if (!traced)
        return;
    send_mode(tracing, tag_of(trap), traced->mode = mode);
    /* Who is told that it is armed may count on every hit from then on. */
    if (mode == TRAP_ARMED && !traced->is_in_force)
        tracer_channel_sync(tracing->channel);
    traced->is_in_force = true;
}

static uint64_t disarm(struct trap *trap)
{
    struct tracing *tracing = trap->host->tracing;
    if (!tracing || !tracing->has_joined)
        return 0;
    vec_keep_if(traced, &tracing->traps, traced->trap != trap);
    tracing->has_joined = tracing->traps.count;
    if (tracing->has_joined)
        send_mode(tracing, tag_of(trap), TRAP_GONE);
    else
        tracer_channel_send(tracing->channel, (struct tracer_request){.kind = TRACER_LEAVE});
    return 0;
}

static uint64_t count_lost(const struct trap *trap)
{
    const struct traced_trap *traced = find_trap(trap->host->tracing, tag_of(trap));
    return traced ? traced->lost : 0;
}

struct stopped_thread {
    pid_t tid;
    const struct held_thread *held;
};

static const char *read_register(void *context, unsigned number, uint64_t *out)
{
    const struct held_thread *held = ((const struct stopped_thread *)context)->held;
    struct words registers = {(const uint8_t *)held->registers, COUNT_OF(held->registers)};
    return sampled_register(registers, number, out) ? NULL : "in a register that cannot be read";
}

static const char *read_vector(void *context, unsigned number, uint8_t out[VECTOR_BYTES])
{
    const struct held_thread *held = ((const struct stopped_thread *)context)->held;
    return held_thread_vector(held, number, out) ? NULL : "in a register that cannot be read";
}

static const char *read_memory(void *context, uint64_t address, void *out, size_t *size)
{
    *size = procfs_read_memory(((const struct stopped_thread *)context)->tid, address, out, *size);
    return *size ? NULL : "fault";
}

static const char *read_thread_pointer(void *context, uint64_t *out)
{
    *out = ((const struct stopped_thread *)context)->held->thread_pointer;
    return NULL;
}

/* The result is in the same place after every return. */
static const struct probe_site *site_of_result(const struct probe *probe)
{
    vec_each (site, &probe->sites)
        if (site->kind == SITE_RETURN)
            return site;
    return &vec_last(&probe->sites);
}

static void watch_return(struct trap *trap, pid_t tid, uint64_t address, bool skips_entries)
{
    tracer_channel_send(trap->host->tracing->channel,
                        (struct tracer_request){TRACER_RETURN, .watcher = tid,
                                                .watch = {address, tag_of(trap), skips_entries}});
}

static struct hit *decode(struct trap *trap, const struct record *record)
{
    struct tracing *tracing = trap->host->tracing;
    const struct tracer_report *report = tracing->report;
    trap->is_at_return = report->part == RETURN_PART;
    trap->held = report->held;
    const struct probe_site *site =
        trap->is_at_return ? site_of_result(trap->probe) : &trap->probe->sites.items[report->part];
    struct stopped_thread thread = {record->tid,
                                    (const void *)tracer_report_part(report, PART_THREAD).data};
    struct value_source source = {.context = &thread,
                                  .read_register = read_register,
                                  .read_vector = read_vector,
                                  .read_memory = read_memory,
                                  .read_thread_pointer = read_thread_pointer,
                                  .load_bias = record->sample.ip.v - site->address.v,
                                  .comm = thread.held->name,
                                  .is_remote = true};
    trap->delay = report->delay;
    struct hit *hit = hit_read(trap->probe, site, &source);
    if (tracer_channel_is_held(tracing->channel, report))
        return hit;
    /* We were too slow, so these may be the values of another moment. */
    hit_free(hit);
    find_trap(tracing, tag_of(trap))->lost++;
    return NULL;
}

const struct backend ptrace_backend = {
    .name = "ptrace",
    .description = "ptrace",
    .gives = NEEDS_STOP,
    .hit_cost = 60 * NS_PER_US,
    .burst_hits = 1,
    .is_quick = true,
    .check = check,
    .open = join,
    .arm = arm,
    .set_mode = set_mode,
    .disarm = disarm,
    .count_lost = count_lost,
    .decode = decode,
    .watch_return = watch_return,
};
