/* Reads the command lines of a live target's processes, of which the kernel's records say nothing,
 * and follows the titles that servers put in their place. The reader thread.
 *
 * A title can change far more often than it is read. One that has not been seen to hold stands as
 * the words that it shares with those before it, and an ellipsis. */
#pragma once

#include "capture/record.h"

struct titles;

/* `tell` gets a process's new line, which it borrows. */
struct titles *titles_new(void (*tell)(void *context, pid_t pid, const char *line), void *context);
/* Accepts NULL. */
void titles_free(struct titles *titles);

/* Takes each record as it comes, and reads its process's line if that is due. */
void titles_follow(struct titles *titles, const struct record *record);
/* Reads some of those that have had no record for a while. Call it about every tick. */
void titles_sweep(struct titles *titles);
