/* What to say when a subject is mostly unreadable. One thread at a time. */
#pragma once

#include "base/note.h"
#include "probe/by_value/frame_reader.h"

enum { DOUBT_TRAILS = 24, DOUBT_CAUSES = 8 };

/* How the readings have gone. Zero is the start. */
struct doubts {
    uint64_t outside, read, unread;
    struct {
        const char *why;
        uint64_t count;
    } causes[DOUBT_CAUSES];
    struct frame_trail trails[DOUBT_TRAILS]; /* a fair choice among those of `unread` */
};

void doubts_add(struct doubts *doubts, const struct finding *finding);
/* Until `is_final`, it waits for enough readings. */
bool doubts_are_grave(const struct doubts *doubts, bool is_final);
/* Adds the note for grave ones, with a frame and an expression that would do. Returns those as
 * an interned 'FUNC EXPR', or NULL. Blocks. */
const char *doubts_explain(const struct doubts *doubts, const struct subject *subject,
                           note_vec *notes);
