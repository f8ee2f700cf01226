/* The ptrace back end's part of a host: its connection to the tracer. */
#pragma once

#include "probe/backends/backend.h"

/* Each of these accepts a host that has no such part. */

/* To poll, or -1. */
int tracing_fd(const struct trap_host *host);
/* Whether some have been taken in already, on the way to an answer. */
bool tracing_has_records(const struct trap_host *host);
/* Takes in what has come. */
void tracing_start_round(struct trap_host *host);
/* The round's next record, with the mapping that it adds or NULL. A sample's thread stands still
 * until the next call. */
bool tracing_next(struct trap_host *host, struct record *out, const struct mapping **mapping);
/* Leaves the other debug registers to perf's breakpoints. */
void tracing_limit_registers(struct trap_host *host, unsigned count);
void tracing_free(struct trap_host *host);
