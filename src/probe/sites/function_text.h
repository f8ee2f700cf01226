/* What a function's source text says about its flow of control, which debug data leaves out.
 * Private to src/probe. */
#pragma once

#include "code/scopes/place.h"
#include "code/source/source_file.h"

struct finder;

struct function_text {
    u32_vec returns;       /* the lines that have a `return` */
    uint32_t closing_line; /* its last line with code, if that starts with a brace; else 0 */
    size_t self_calls;
};

/* Of an out-of-line function; empty unless the very text that was compiled is found. Free
 * `returns`. */
struct function_text function_text_read(struct finder *finder, struct host_function *host);

/* The last line of the block that a statement on `line` is in, judged by indentation, or the last
 * before a label. Nothing up to there runs unless that statement has. `line` itself in doubt. */
uint32_t source_block_end(const struct source_file *source, uint32_t line);
