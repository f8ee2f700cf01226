/* gcc copies a short `return` for the exit of a loop and for the test that skips the loop, and may
 * leave the statement's marker on only one of the copies. Private to src/probe. */
#pragma once

#include "code/scopes/host.h"

/* Appends the addresses of the unmarked copies of the statement that begins at `markers`. */
void exits_find_unmarked(struct host_function *host, const row_vec *markers, u64_vec *out);
