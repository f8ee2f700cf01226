/* The names that a JIT compiler lists in /tmp/perf-PID.map, read as the file grows. Any thread.
 * A map that is older than its live process is left over from another one, and is ignored. */
#pragma once

#include <sys/types.h>

#include "base/note.h"
#include "symbols/names/range_index.h"

struct jit_map;

/* `root` goes before "/tmp". Unless `force` is set, the file must belong to root, to us or to the
 * live process's user. */
struct jit_map *jit_map_new(pid_t pid, bool is_live, const char *root, bool force);
void jit_map_free(struct jit_map *map);

/* Interned; NULL if there is none. Of lines that overlap, the last counts. */
const char *jit_map_name_at(struct jit_map *map, uint64_t address);
/* Rises when the file has grown. Looks at its size, and reads nothing. */
uint32_t jit_map_generation(struct jit_map *map);
/* Returns the file's interned path if it is in use. `advice` is for when there is none. Does not
 * wait for a reader. */
const char *jit_map_health(struct jit_map *map, const char *object_name, const char *advice,
                           note_vec *notes);
bool jit_map_is_open(struct jit_map *map);
/* Whether a live Java process was told to write it as it exits. */
bool jit_map_comes_at_exit(const struct jit_map *map);

/* Parses "START SIZE NAME", both in hex. `name` points into the line. */
bool jit_map_parse_line(const char *line, struct elf_range *range, const char **name);
