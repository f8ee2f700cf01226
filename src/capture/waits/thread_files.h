/* The files in which /proc says what a thread is doing, none of which disturbs it. One thread at a
 * time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum thread_file { FILE_SCHEDSTAT, FILE_SYSCALL, FILE_STATUS, THREAD_FILES };

/* A descriptor is kept plus one, so that only the first two fields need be set. */
struct thread_files {
    pid_t pid, tid;
    int kept[THREAD_FILES];
};

/* Since the thread began. `running` lags by up to a tick while it runs, and `ready` rises only when
 * it is given a CPU, as does `turns`. */
struct thread_times {
    uint64_t running, ready, turns;
};

enum { NO_CALL = -1, CALL_ARGUMENTS = 6 };

struct thread_call {
    bool is_blocked; /* the rest is only for a thread that is */
    long number;     /* or NO_CALL */
    uint64_t arguments[CALL_ARGUMENTS];
    uint64_t sp, pc; /* 0 for a thread of the kernel's */
};

struct thread_standing {
    char name[16];
    char state; /* R, S, D, T, t, Z */
    pid_t pid, parent;
    pid_t inner_tid; /* as its own process knows it, which may be in a container */
    uint64_t sleeps, preemptions;
    uint64_t mapped_bytes;
};

bool thread_times_parse(const char *text, struct thread_times *out);
bool thread_call_parse(const char *text, struct thread_call *out);
bool thread_standing_parse(const char *text, struct thread_standing *out);

/* These return 0 or an errno, and keep their file open while descriptors are plentiful. */
int thread_files_times(struct thread_files *files, struct thread_times *out);
int thread_files_call(struct thread_files *files, struct thread_call *out);
int thread_files_standing(struct thread_files *files, struct thread_standing *out);

/* Closes that file and those after it. */
void thread_files_close(struct thread_files *files, enum thread_file first);
