#include "capture/live.h"

#include <sys/utsname.h>

#include "base/intern.h"
#include "capture/coverage_check.h"
#include "capture/refusal.h"
#include "capture/samplers.h"

enum {
    STACK_BYTES = 16 << 10,
    LEAF_FRAME_BYTES = 512, /* enough to find the caller of a leaf that keeps no frame pointer */
};

void sampling_request_stacks(const struct sampling_options *options, struct perf_event_attr *attr)
{
    if (options->call_graph == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (options->call_graph == CALL_GRAPH_LBR) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
        return;
    }
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = SAMPLED_REGISTERS;
    attr->sample_stack_user = options->call_graph == CALL_GRAPH_FP ? LEAF_FRAME_BYTES
                              : options->stack_bytes               ? options->stack_bytes
                                                                   : STACK_BYTES;
}

static struct error *open_sampler(struct target *target, const struct sampling_options *options,
                                  struct source **out)
{
    if (options->sampler == SAMPLER_PTRACE) {
        target_allow_tracing(target);
        return ptrace_source_open(target, options, out);
    }
    struct error *refusal = perf_source_open(target, options, out);
    if (!refusal || options->sampler == SAMPLER_PERF || !perf_was_refused(refusal->code))
        return refusal;

    const struct scope *scope = target_scope(target);
    struct error *error = ptrace_source_check(scope, options);
    if (error) {
        error_free(error);
        return refusal;
    }
    if (!target_may_be_traced(target))
        return error_lead(refusal, "add --sampler ptrace, which briefly stops its threads");
    error = ptrace_source_open(target, options, out);
    if (error)
        error_wrap(error, "%s.\nThe ptrace sampler failed too", refusal->message);
    else
        notes_add(&(*out)->notes, "perf-refused", NULL, perf_refusal_cure(refusal),
                  "perf events are refused here, so the ptrace sampler stands in");
    error_free(refusal);
    return error;
}

static bool may_read_threads(const struct scope *scope)
{
    AUTO_FREE struct buf text = {0};
    const pid_vec *ids = scope->pids.count ? &scope->pids : &scope->tids;
    return vec_any(id, ids, procfs_read(&text, "/proc/%d/syscall", *id));
}

static void note_left_out(struct left_out left, note_vec *notes)
{
    if (left.own)
        notes_add(notes, "children-left-out", NULL, "add --tree",
                  left.own == 1 ? "%u child process already ran, and is not sampled"
                                : "%u child processes already ran, and are not sampled",
                  left.own);
    if (left.foreign)
        notes_add(notes, "foreign-children", NULL, "run with sudo and --tree",
                  left.foreign == 1
                      ? "%u child process belongs to another user, and is not sampled"
                      : "%u child processes belong to another user, and are not sampled",
                  left.foreign);
}

struct error *live_open(struct target *target, const struct sampling_options *options,
                        struct source **out)
{
    if (options->frequency && options->period)
        return error_usage("-F and -c both say how often to sample; choose one");
    struct error *error = open_sampler(target, options, out);
    if (error && options->may_take_no_samples && options->sampler == SAMPLER_AUTO &&
        perf_was_refused(error->code) && may_read_threads(target_scope(target))) {
        *out = still_source_open(target);
        notes_add(&(*out)->notes, "no-running-stacks", NULL, strstr(error->message, "; ") + 2,
                  "running time has no stacks, since perf events are refused here");
        error_free(error);
        error = NULL;
    }
    if (error)
        return error;
    *out = coverage_check(*out, target_scope(target));
    note_left_out(target_left_out(target), &(*out)->notes);
    struct source_info *info = &(*out)->info;
    info->arch = ARCH_HOST;
    info->is_live = true;
    info->title = target_title(target);
    struct utsname system;
    if (uname(&system) == 0) {
        info->machine = intern(system.machine);
        info->hostname = intern(system.nodename);
        info->kernel_release = intern(system.release);
    }
    return NULL;
}
