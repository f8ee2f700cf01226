/* A program may move its code onto anonymous memory at the same addresses, to get huge pages. Its
 * list of mappings then no longer says whose code that is. Any thread. */
#pragma once

#include <sys/types.h>

#include "capture/record.h"

/* If the anonymous `mapping` holds the program's entry point, makes it one of the program's file.
 */
void moved_program_restore(pid_t pid, struct mmap_record *mapping);
