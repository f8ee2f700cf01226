#include "capture/target/process_table.h"

#include <poll.h>
#include <unistd.h>

#include "capture/clocks.h"
#include "capture/ptrace/protocol.h"

/* The first update has no earlier one, so it watches the processes for this long itself. */
#define FIRST_WINDOW (30 * NS_PER_MS)

/* A process that has not run has little news, so one in this many of those is read again. */
enum { IDLE_STRIDE = 64 };

/* It costs a twentieth of reading a file in /proc. */
static uint64_t cpu_time_of(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) ? 0 : clock_read(clock);
}

static struct listed_process *find(const struct process_table *table, pid_t pid)
{
    size_t index = vec_bisect(process, &table->list, process->pid < pid);
    return index < table->list.count && table->list.items[index].pid == pid
               ? &table->list.items[index]
               : NULL;
}

const struct listed_process *process_table_find(const struct process_table *table, pid_t pid)
{
    const struct listed_process *process = find(table, pid);
    return process && process->command ? process : NULL;
}

static void read_details(struct listed_process *process)
{
    struct task_status status;
    free(process->command);
    process->command = NULL;
    if (process->pid == getpid() || procfs_is_foreign(process->pid) ||
        !procfs_status(process->pid, 0, &status) || (!status.mapped_bytes && status.threads <= 1) ||
        !strcmp(status.name, TRACER_NAME))
        return;
    AUTO_FREE struct buf command = {0};
    procfs_command_line(process->pid, &command);
    process->command = xstrdup(command.length ? command.data : status.name);
    process->parent = status.parent;
    process->started = status.started;
    process->resident = status.resident_bytes;
}

static int compare_pids(const void *left, const void *right)
{
    return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

/* Follows the processes that have come and gone, and reads the clocks. Appends the numbers of
 * those whose details may have changed to `stale`. */
static void read_clocks(struct process_table *table, u32_vec *stale)
{
    AUTO_FREE pid_vec pids = {0};
    procfs_list_processes(&pids);
    vec_sort(&pids, compare_pids);
    struct process_table next = {.read_at = clock_now(), .updates = table->updates + 1};
    vec_each (pid, &pids) {
        struct listed_process *old = find(table, *pid), process = {.pid = *pid};
        if (old) {
            process = *old;
            old->command = NULL;
        }
        uint64_t before = process.cpu_time;
        process.cpu_time = cpu_time_of(*pid);
        process.cpus_busy =
            table->read_at && process.cpu_time > before
                ? (double)(process.cpu_time - before) / (double)(next.read_at - table->read_at)
                : 0;
        if (!old || (process.command && process.cpu_time != before) ||
            (*pid + next.updates) % IDLE_STRIDE == 0)
            vec_push(stale, (uint32_t)next.list.count);
        vec_push(&next.list, process);
    }
    process_table_free(table);
    *table = next;
}

void process_table_update(struct process_table *table)
{
    bool is_first = !table->read_at;
    AUTO_FREE u32_vec stale = {0};
    read_clocks(table, &stale);
    vec_each (index, &stale)
        read_details(&table->list.items[*index]);
    if (is_first) {
        poll(NULL, 0, clock_ms_until(table->read_at + FIRST_WINDOW));
        process_table_update(table);
    }
}

struct process_table process_table_copy(const struct process_table *table)
{
    struct process_table copy = {.read_at = table->read_at, .updates = table->updates};
    vec_each (process, &table->list)
        vec_push(&copy.list, *process)->command =
            process->command ? xstrdup(process->command) : NULL;
    return copy;
}

void process_table_free(struct process_table *table)
{
    vec_each (process, &table->list)
        free(process->command);
    vec_free(&table->list);
}
