/* One line of the text of `perf script`, whichever of its usual fields were chosen. Any thread. */
#pragma once

#include <stdint.h>

#include "session/text/slice.h"

/* What is not there is empty. */
struct script_frame {
    uint64_t address;
    struct slice symbol, object, file;
    uint32_t line;
    bool is_inlined;
};

struct script_line {
    enum script_line_kind {
        SCRIPT_BLANK,
        SCRIPT_IGNORED, /* a comment, or a record that is no sample */
        SCRIPT_HEADING, /* starts a sample */
        SCRIPT_FRAME,
        SCRIPT_SOURCE, /* the file and line of the frame before */
        SCRIPT_OTHER,
    } kind;
    struct slice comm, event;
    int32_t pid, tid, cpu; /* -1 if not there */
    uint64_t time, period;
    bool has_time, has_period;
    bool has_frame; /* a heading has one if the sample has no chain */
    struct script_frame frame;
};

/* `is_in_chain` says that the lines before were a heading without a frame, and maybe its chain. */
struct script_line script_line_parse(struct slice line, bool is_in_chain);
