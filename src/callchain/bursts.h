/* The recent spans of time in which a target ran in our traps, whose profile samples are to be left
 * out. They are process-wide, since samples arrive both before a watch is known to have started and
 * after it has gone. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define BURST_OPEN UINT64_MAX

/* Notes a span, whose end may be BURST_OPEN. Returns its number, which is never 0. */
uint64_t burst_note(uint64_t start, uint64_t end);
/* Sets the end of a span that was noted as open. */
void burst_close(uint64_t number, uint64_t end);

bool bursts_cover(uint64_t time);
