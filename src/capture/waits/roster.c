#include "capture/waits/roster.h"

#include <fcntl.h>
#include <unistd.h>

void roster_list_processes(const struct scope *scope, uint64_t since, pid_vec *out)
{
    scope_list_processes(scope, out);
    if (!scope->is_command && !scope->tids.count && scope->pids.count)
        procfs_add_descendants(out, since);
}

/* Children of a process that is in scope as a whole are so too. */
static bool is_whole(const struct roster *roster, pid_t pid)
{
    return !roster->scope->tids.count || pids_contain(&roster->scope->pids, pid);
}

static void add_thread(struct roster *roster, pid_t pid, pid_t tid)
{
    if (!scope_has_thread(roster->scope, pid, tid) || observed_threads_find(&roster->threads, tid))
        return;
    struct observed_thread *thread = NEW(struct observed_thread, .files = {.pid = pid, .tid = tid});
    *observed_threads_insert(&roster->threads, tid, NULL) = thread;
    vec_push(&roster->list, thread);
    observed_processes_insert(&roster->processes, pid, NULL)->threads++;
}

void roster_add(struct roster *roster, pid_t pid, pid_t tid)
{
    AUTO_FREE pid_vec tids = {0};
    if (observed_processes_find(&roster->processes, pid))
        vec_push(&tids, tid);
    else
        procfs_list_threads(pid, &tids);
    vec_each (each, &tids)
        add_thread(roster, pid, *each);
}

/* Threads and processes share one run of ids, whose latest is the last field of /proc/loadavg. */
static pid_t read_newest_id(const struct roster *roster)
{
    char text[128] = "";
    const char *last =
        pread(roster->newest_id_fd, text, sizeof text - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

/* Returns whether there is a task with that id. */
static bool consider(struct roster *roster, pid_t id)
{
    struct thread_files files = {.pid = id, .tid = id};
    struct thread_standing standing;
    int code = thread_files_standing(&files, &standing);
    thread_files_close(&files, 0);
    if (code)
        return false;
    pid_t owner = standing.pid == id ? standing.parent : standing.pid;
    if (scope_is_system_wide(roster->scope) ||
        (observed_processes_find(&roster->processes, owner) && is_whole(roster, owner)))
        roster_add(roster, standing.pid, id);
    return true;
}

void roster_add_newborn(struct roster *roster, pid_t most)
{
    vec_each (id, &roster->unborn)
        consider(roster, *id);
    roster->unborn.count = 0;
    pid_t newest = read_newest_id(roster);
    for (pid_t id = roster->newest_id + 1; id <= newest && newest - roster->newest_id <= most; id++)
        if (!consider(roster, id))
            vec_push(&roster->unborn, id);
    roster->newest_id = newest;
}

void roster_start(struct roster *roster, const struct scope *scope, uint64_t since)
{
    *roster = (struct roster){.scope = scope,
                              .newest_id_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
    roster->newest_id = read_newest_id(roster);
    AUTO_FREE pid_vec pids = {0};
    roster_list_processes(scope, since, &pids);
    vec_each (pid, &pids)
        roster_add(roster, *pid, *pid);
}

/* Returns false, for vec_keep_if(). */
static bool forget(struct roster *roster, struct observed_thread *thread)
{
    pid_t pid = thread->files.pid;
    struct observed_process *process = observed_processes_find(&roster->processes, pid);
    if (!--process->threads) {
        mappings_forget(&process->mappings);
        observed_processes_remove(&roster->processes, pid);
    }
    observed_threads_remove(&roster->threads, thread->files.tid);
    thread_files_close(&thread->files, 0);
    queueing_free(&thread->queueing);
    free(thread);
    return false;
}

void roster_remove_gone(struct roster *roster)
{
    vec_keep_if(thread, &roster->list,
                (*thread)->reading.kind != READING_GONE || forget(roster, *thread));
}

void roster_free(struct roster *roster)
{
    vec_each (thread, &roster->list)
        forget(roster, *thread);
    vec_free(&roster->list);
    vec_free(&roster->unborn);
    observed_threads_free(&roster->threads);
    observed_processes_free(&roster->processes);
    if (roster->newest_id_fd >= 0)
        close(roster->newest_id_fd);
}
