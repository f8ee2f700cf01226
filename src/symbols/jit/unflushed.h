/* The end of a file that a running process has written through glibc's stdio, but not yet flushed.
 * node holds back up to a block of its dump in this way, and its newest code is often its hottest.
 * Any thread. */
#pragma once

#include "symbols/object.h"

struct unflushed;

/* `fd` is borrowed, and is of the file. The process has the bytes of `c_library` from `offset` on
 * at `start`. Never NULL: if its memory cannot be read, nothing is found. */
struct unflushed *unflushed_open(pid_t pid, int fd, struct object *c_library, run_addr start,
                                 file_off offset);
void unflushed_free(struct unflushed *unflushed);

/* Looks again, and returns how long the file is with all that has been seen; 0 if nothing has. */
uint64_t unflushed_update(struct unflushed *unflushed);
/* Copies what it has of `size` bytes at `at`, which lies past the file's end. Returns how many. */
size_t unflushed_read(struct unflushed *unflushed, uint64_t at, void *room, size_t size);
