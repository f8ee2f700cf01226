/* Holding a command at its entry point, where its libraries are loaded and their addresses known,
 * but none of its own code has run. All calls come from the thread that forked it. */
#pragma once

#include "capture/target/target.h"

/* Takes the place of target_release(). The error's code is EPERM if the system forbids ptrace, and
 * then the command is still waiting. */
MUST_CHECK struct error *startup_hold(struct target *target);
/* Lets it run on, no longer traced. */
void startup_resume(struct target *target);
