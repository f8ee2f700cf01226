/* Holding a command at its entry point, where its libraries are loaded and their addresses known,
 * but none of its own code has run. It is then stopped as a job is, so the tracer may take it. */
#pragma once

#include "capture/target/target.h"

/* Takes the place of target_release(). The error's code is EPERM if the system forbids ptrace, and
 * then the command is still waiting. */
MUST_CHECK struct error *startup_hold(struct target *target);
/* Lets it run on. */
void startup_resume(struct target *target);
/* Ends it instead, before any of its own code has run. */
void startup_abandon(struct target *target);
