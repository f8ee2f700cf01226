/* Why the kernel will not let us sample, and what the user can do about it. Any thread. */
#pragma once

#include "base/error.h"
#include "capture/target/scope.h"

/* Whether an errno of perf_event_open means "not for you", as opposed to "not this event". */
bool perf_was_refused(int code);
/* Whether this user may sample a process of their own with perf events. */
bool perf_is_allowed(void);
/* Words any failure of perf_event_open or of mapping a ring. `in_kernel`: kernel events were asked
 * for. */
struct error *perf_explain(int code, const struct scope *scope, bool in_kernel);
/* Only the cure of a refusal; interned. */
const char *perf_refusal_cure(const struct error *refusal);
/* As perf_explain(), for ring_open(), whose event every kernel that is new enough accepts. */
struct error *perf_explain_ring(int code, const struct scope *scope);
/* Whether we are root, and need not be an ancestor of what we trace. */
bool ptrace_is_privileged(void);
/* Fails as attaching to `pid` with ptrace would for lack of rights, but leaves it alone. */
MUST_CHECK struct error *ptrace_check_access(pid_t pid);
/* Fails if this user can sample no running process at all, by perf events or by ptrace. Blocks. */
MUST_CHECK struct error *attaching_check(void);
/* Words a failure to attach to `tid` with ptrace. */
struct error *ptrace_explain(int code, pid_t tid, bool is_child);
