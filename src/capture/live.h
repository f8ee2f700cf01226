/* Sampling a target as it runs. */
#pragma once

#include "capture/source.h"
#include "capture/target/target.h"

enum call_graph {
    CALL_GRAPH_BEST, /* stack copies for CFI, with the frame-pointer chain to splice on */
    CALL_GRAPH_DWARF,
    CALL_GRAPH_FP,
    CALL_GRAPH_LBR,
    CALL_GRAPH_NONE,
};

enum sampler { SAMPLER_AUTO, SAMPLER_PERF, SAMPLER_PTRACE };

/* Zero gives the defaults. */
struct sampling_options {
    string_vec events; /* each -e as typed, which may be a list */
    uint64_t frequency, period;
    enum call_graph call_graph;
    uint32_t stack_bytes;
    uint64_t ring_bytes; /* for each CPU */
    uint64_t max_rate;   /* samples a second, over all CPUs, above which the rate is lowered */
    enum sampler sampler;
    const char *subject;      /* 'FUNC EXPR', for session_sample_by_value(); or NULL */
    const char *subject_file; /* the ELF file that has FUNC; NULL to look in the target's */
    bool only_follows; /* the tasks and their mappings; `events` is then one that never fires */
    bool adds_off_cpu;
    bool may_take_no_samples; /* where none can be had, as elapsed time can do without */
};

/* Starts sampling; call target_release() next. Records are stamped by clock_now(), and begin with
 * the kernel's mappings and the tasks and mappings that already exist. The source ends only when
 * it is stopped. The target must outlive it. */
MUST_CHECK struct error *live_open(struct target *target, const struct sampling_options *options,
                                   struct source **out);
