/* Where a 64-bit program starts. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Of the program that the process has exec'd, as a run-time address; 0 if not known. */
uint64_t entry_point_of(pid_t pid);
/* As an offset into an ELF file. */
bool entry_point_find_offset(int fd, uint64_t *out);
