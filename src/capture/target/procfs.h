/* What /proc and /sys say about tasks and CPUs. A task may end at any moment, so its absence is
 * an answer and not an error. Any thread. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/vec.h"

typedef VEC(pid_t) pid_vec;

bool pids_contain(const pid_vec *pids, pid_t pid);

/* Replaces `out` with the file at a formatted path. */
bool procfs_read(struct buf *out, const char *format, ...) PRINTF_LIKE(2, 3);

struct task_status {
    char name[64];
    char state; /* R, S, D, T, t, Z */
    pid_t parent;
    uint32_t threads;
    int32_t cpu;          /* where it last ran */
    uint64_t started;     /* since boot; with the id, it tells one task from any other */
    uint64_t own_time;    /* on a CPU, in steps of 10 ms */
    uint64_t system_time; /* the part of that in the kernel */
    uint64_t mapped_bytes, resident_bytes;
    uint64_t reaped_time; /* of the children that its process has waited for */
    uint64_t reaped_system_time;
};

/* Thread `tid` of process `pid`, or with a `tid` of 0 all of its threads together. */
bool procfs_status(pid_t pid, pid_t tid, struct task_status *out);
enum { COMMAND_LINE_MAX = 4096 };

/* Replaces `out` with its arguments, joined by spaces, or the title that it has put in their place.
 * That is cut at COMMAND_LINE_MAX bytes, and is empty for a kernel thread and a zombie. */
void procfs_command_line(pid_t pid, struct buf *out);
/* The file that it runs, as a path that we can open. Interned; NULL if there is none. */
const char *procfs_executable(pid_t pid);
/* It is another user's, so only root may watch it. So is one that changed its user, or forbade
 * dumps. */
bool procfs_is_foreign(pid_t tid);
/* The number after "FIELD:" in the thread's status file, or -1. */
long procfs_status_field(pid_t tid, const char *field);
/* The process that owns a thread, or -1. */
pid_t procfs_process_of(pid_t tid);

struct thread_usage {
    uint64_t time;  /* on a CPU, to the nanosecond where the kernel keeps that */
    uint64_t ready; /* waiting for one, up to its last turn */
    uint64_t turns; /* how often it was given a CPU; 0 if not known */
};

/* Zero for a thread that is gone. */
struct thread_usage procfs_thread_usage(pid_t tid);

/* As much of its memory as can be read from `address` on, up to 256 KiB. */
size_t procfs_read_memory(pid_t tid, uint64_t address, void *out, size_t size);

/* These append. */
void procfs_list_processes(pid_vec *out);
void procfs_list_threads(pid_t pid, pid_vec *out);
/* None on a kernel that does not list them. */
void procfs_list_children(pid_t pid, pid_vec *out);
/* Adds the children of those in `pids`, and theirs, if their `started` is at least `since`. */
void procfs_add_descendants(pid_vec *pids, uint64_t since);

/* The nanoseconds in one tick, to which /proc rounds its times down. */
uint64_t procfs_tick(void);

/* Parses a list such as "0,2-3" into ordered, distinct numbers. */
bool cpus_parse(const char *text, u32_vec *out);
void cpus_list_online(u32_vec *out);
