/* The kinds of live source, between which live_open() chooses. */
#pragma once

#include "capture/live.h"

enum { DEFAULT_FREQUENCY = 999 };

/* The user registers that an unwinder may need, as a sample_regs_user mask. */
#if defined(__x86_64__)
#define SAMPLED_REGISTERS UINT64_C(0xff0fff) /* the kernel refuses DS, ES, FS and GS */
#else
#define SAMPLED_REGISTERS ((UINT64_C(1) << 33) - 1) /* x0 to x30, sp and pc */
#endif

/* Sets the sample fields that the options' kind of call graph needs. */
void sampling_request_stacks(const struct sampling_options *options, struct perf_event_attr *attr);

/* These fill in only the events and the sampler's name of the source's info. */
MUST_CHECK struct error *perf_source_open(struct target *target,
                                          const struct sampling_options *options,
                                          struct source **out);
MUST_CHECK struct error *ptrace_source_open(struct target *target,
                                            const struct sampling_options *options,
                                            struct source **out);

struct source *still_source_open(struct target *target);

/* Why the ptrace sampler cannot do what is asked, if it cannot. */
MUST_CHECK struct error *ptrace_source_check(const struct scope *scope,
                                             const struct sampling_options *options);

/* From now on it also gives samples with `was_queued`. */
void ptrace_source_report_queued(struct target *target);
