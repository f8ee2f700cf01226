#include "capture/coverage.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/intern.h"

#define TOLERATED 0.05
/* What no exit explains may be a host's stalls, which fall on all code alike. */
#define TOLERATED_ELSEWHERE 0.15
#define STALLS_MAX (400.0 * NS_PER_MS)
/* Nothing of the program is left to free at the end of a thread, and much of it is our events. */
#define THREAD_TEARDOWN (150.0 * NS_PER_US)
#define NOTICEABLE (20.0 * NS_PER_MS)

#define WHOLE_CPUS "sample whole CPUs with -a, as root"

enum { RELIABLE_RATE_MAX = 40000 };

void coverage_add(struct coverage *sum, const struct coverage *more)
{
    /* A recording's numbers are not trusted to stay in range. */
    __builtin_add_overflow(sum->used, more->used, &sum->used);
    __builtin_add_overflow(sum->sampled, more->sampled, &sum->sampled);
    __builtin_add_overflow(sum->at_exits, more->at_exits, &sum->at_exits);
    __builtin_add_overflow(sum->outside, more->outside, &sum->outside);
    __builtin_add_overflow(sum->exits, more->exits, &sum->exits);
    __builtin_add_overflow(sum->thread_exits, more->thread_exits, &sum->thread_exits);
    sum->period = more->period;
}

/* The rate at which tasks take so little with them that it passes. */
static const char *advise_rate(const struct coverage *coverage)
{
    double rate =
        (double)coverage->exits * NS_PER_SECOND / (1.4 * TOLERATED * (double)coverage->used);
    rate = 1000 * ceil(MAX(rate, 1.5 * NS_PER_SECOND / (double)coverage->period) / 1000);
    if (rate > RELIABLE_RATE_MAX)
        return WHOLE_CPUS;
    if (coverage->thread_exits < coverage->exits / 2 &&
        (double)coverage->outside > 2 * TOLERATED * (double)coverage->used)
        return intern_printf(WHOLE_CPUS "; -F %.0f gets all but the kernel's work at each end",
                             rate);
    return intern_printf("sample more often, with -F %.0f, or " WHOLE_CPUS, rate);
}

double coverage_judge(const struct coverage *coverage, bool was_throttled, note_vec *notes)
{
    double used = (double)coverage->used, missing = used - MAX((double)coverage->sampled, 0);
    if (missing < MAX(TOLERATED * used, NOTICEABLE))
        return 0;
    /* On average, a task takes half of the most that it can. */
    double in_last_periods = (double)coverage->at_exits / 2;
    double elsewhere =
        missing - (double)coverage->at_exits - THREAD_TEARDOWN * (double)coverage->thread_exits;
    bool is_teardown = elsewhere <= TEARDOWN_MAX * (double)coverage->exits;
    bool is_elsewhere =
        !was_throttled && elsewhere > MAX(TOLERATED_ELSEWHERE * used, is_teardown ? 0 : STALLS_MAX);
    const char *reason = NULL, *advice = WHOLE_CPUS;
    if (coverage->period <= 0) {
        reason = "threads ended or went to sleep before the ptrace sampler came round";
        advice = "use --sampler perf at its default rate, with sudo if perf events are refused";
    } else if (is_elsewhere && coverage->period < (int64_t)NS_PER_SECOND / RELIABLE_RATE_MAX) {
        reason = "the kernel's timer cannot keep up this rate";
        advice = "sample less often, with -F 10000";
    } else if (in_last_periods > MAX(TOLERATED * used, NOTICEABLE / 2)) {
        reason = intern_printf("%" PRId64 " threads or processes ended before their next sample",
                               coverage->exits);
        advice = advise_rate(coverage);
    } else if (is_elsewhere) {
        reason = is_teardown ? "the kernel stops sampling a process before it has torn it down"
                             : "the kernel stops sampling a process that exits or changes its "
                               "user, and a busy host stalls a virtual CPU";
    }
    if (!reason)
        return 0;
    notes_add(
        notes, "unsampled-time", NULL, advice,
        "%.0f%% of the target's %.2f s of CPU time was not sampled, so shares may be wrong: %s",
        100 * missing / used, used / NS_PER_SECOND, reason);
    return missing / used;
}
