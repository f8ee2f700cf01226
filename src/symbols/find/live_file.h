/* The file that a live process has mapped. The kernel reports its path and inode, and by the time
 * we look, the process may be gone and both may belong to another build. Any thread.
 *
 * A command's files are opened within about a millisecond, and those of -p within 100 ms. Two cases
 * still get a successor's names: a program that runs and is replaced within one tick of the
 * kernel's clock, and, in a recording, one that was missed and whose path and inode a later build
 * took. */
#pragma once

#include "symbols/elf/file.h"
#include "symbols/object.h"

/* For the caller to free; NULL if it is out of reach. */
struct elf_file *live_file_open(const struct object_key *key);
/* False too where that is in doubt, since no names are better than another build's. */
bool live_file_is_the_mapped_one(const struct elf_file *file, const struct object_key *key);
/* Whether a file from live_file_open() no longer stands for new mappings of its inode. */
bool live_file_is_outdated(const struct elf_file *file);

/* Whether the path is a package manager's, which replaces its files and never writes over them. */
bool path_is_packaged(const char *path);
