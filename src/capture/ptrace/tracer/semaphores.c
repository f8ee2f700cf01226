/* These are the only bytes of a target that the tracer writes. They stay raised while a trap rests,
 * since a program may look at one long before it reaches the marker. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>

#include "capture/ptrace/tracer/tracer.h"

static bool has(const semaphore_vec *semaphores, struct semaphore wanted)
{
    return vec_any(each, semaphores,
                   each->address == wanted.address && each->inode == wanted.inode);
}

/* A library's data is mapped a moment after its code, and other memory may take its place later. */
static bool is_in_data(struct buf *maps, pid_t pid, struct semaphore semaphore)
{
    if (!maps->length)
        procfs_read(maps, "/proc/%d/maps", pid);
    for (const char *line = maps->data; line && *line; line = strchr(line + 1, '\n')) {
        uint64_t start, end, inode;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " rw%*cp %*x %*s %" SCNu64, &start, &end, &inode) ==
                3 &&
            semaphore.address - start < end - start)
            return inode == semaphore.inode;
    }
    return false;
}

/* Returns false, and sets errno, if it cannot be written. */
static bool change(pid_t pid, struct semaphore semaphore, int step)
{
    uint16_t count;
    struct iovec ours = {&count, sizeof count}, theirs = {(void *)semaphore.address, sizeof count};
    if (process_vm_readv(pid, &ours, 1, &theirs, 1, 0) != sizeof count)
        return false;
    count = MIN(MAX(count + step, 0), UINT16_MAX);
    return process_vm_writev(pid, &ours, 1, &theirs, 1, 0) == sizeof count;
}

void semaphores_update(struct tracer *tracer, pid_t pid, struct traced_process *process)
{
    AUTO_FREE semaphore_vec wanted = {0};
    AUTO_FREE struct buf maps = {0};
    vec_each (placed, &process->placed) {
        const struct tracer_site *site = &tracer->sites.items[placed->index].site;
        if (site->semaphore)
            vec_push(&wanted, {placed->address + site->semaphore, site->inode});
    }
    vec_each (raised, &process->raised)
        if (!has(&wanted, *raised) && is_in_data(&maps, pid, *raised))
            change(pid, *raised, -1);
    vec_keep_if(raised, &process->raised, has(&wanted, *raised));
    vec_each (each, &wanted) {
        if (has(&process->raised, *each) || !is_in_data(&maps, pid, *each))
            continue;
        if (change(pid, *each, 1))
            vec_push(&process->raised, *each);
        else if (errno != ESRCH && tracer_is_new_warning(process, WARNING_SEMAPHORE))
            clients_warn(tracer,
                         "process %d will skip the marker, whose semaphore cannot be raised (%s); "
                         "use --prober uprobe with sudo",
                         pid, strerror(errno));
    }
}

void semaphores_inherit(struct tracer *tracer, pid_t pid, pid_t parent)
{
    struct traced_process *child = tracer_process(tracer, pid);
    const struct traced_process *origin = traced_processes_find(&tracer->processes, parent);
    if (!origin)
        return;
    /* We may have raised one since the fork. */
    vec_each (raised, &origin->raised) {
        uint16_t count = 0;
        if (procfs_read_memory(pid, raised->address, &count, sizeof count) && count)
            vec_push(&child->raised, *raised);
    }
}
