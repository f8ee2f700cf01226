/* The threads, names and executable mappings of the sampled machine, as of the last record that
 * was applied. One thread at a time. What is handed out lasts until the next call that takes a
 * non-const `struct processes`. */
#pragma once

#include "callchain/address_space.h"
#include "capture/source.h"

/* How many threads are remembered after their exit, for the samples that trail it. */
enum { EXITED_THREADS_KEPT = 4096 };

struct process {
    pid_t pid;
    uint32_t thread_count;
    const char *command_line; /* interned; unless it is known, "[NAME]" */
    bool knows_command_line;
    struct address_space *space;       /* NULL if it has no mappings */
    struct address_space *before_exec; /* where the thread that called exec still seems to be */
    struct mapping program;   /* the first of its executable; without an object until then */
    struct mapping c_library; /* likewise */
    struct object *runtime,
        *generated; /* its language's runtime, and its anonymous code; or NULL */
};

struct task {
    pid_t tid;
    const char *comm; /* interned; ":TID" if it was never named */
    bool is_named;
    uint32_t exit_number; /* 0 while it runs */
    struct process *process;
};

struct processes;

/* Both are borrowed. */
struct processes *processes_new(const struct source_info *info, struct object_store *objects);
void processes_free(struct processes *processes);

/* Follows a mapping, name, command line, fork or exit, and ignores the other kinds. Returns the
 * executable mapping that the record added, or NULL. */
const struct mapping *processes_apply(struct processes *processes, const struct record *record);

/* Whether applying the record could change how a sample unwinds even in address spaces that are
 * held: it concerns the kernel, or generated code. */
bool processes_change_is_shared(const struct processes *processes, const struct record *record);
/* From then on, what an address means may depend on the time. */
bool processes_have_jit_dump(const struct processes *processes);

/* Finds or adds the thread. */
const struct task *processes_task(struct processes *processes, pid_t pid, pid_t tid);

/* NULL if neither the kernel nor a module holds the address. */
const struct mapping *processes_find_kernel(const struct processes *processes, run_addr address);
/* Means for the kernel's addresses what an address space's serial means, and equals none. */
uint32_t processes_kernel_serial(const struct processes *processes);

/* Adds what has been left out, if anything. */
void processes_add_notes(const struct processes *processes, note_vec *notes);
