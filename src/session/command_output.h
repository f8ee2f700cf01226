/* What a command that hotline started has written. Zero is empty. */
#pragma once

#include "base/buf.h"
#include "capture/target/target.h"

enum { COMMAND_OUTPUT_MAX = 4 << 20 }; /* bytes; past it the older half is dropped */

struct command_output {
    struct buf text;
    uint64_t dropped; /* bytes before `text` */
    bool has_ended;
};

/* The descriptor to wait on, or -1. `target` may be NULL. */
int command_output_fd(const struct command_output *output, const struct target *target);
/* Takes in some of what is waiting, without blocking. Returns whether there was any. */
bool command_output_read(struct command_output *output, const struct target *target);
/* Appends its text and colours, and nothing else that acts on a terminal, after a line on what was
 * dropped. */
void command_output_add(const struct command_output *output, struct buf *out);

/* Returns where an escape sequence ends; `at` is just past its first byte. */
const char *escape_sequence_end(const char *at, const char *end);
