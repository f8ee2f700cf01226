/* Generated code by address and time, from the jit-PID.dump file that its process has mapped. Any
 * thread.
 *
 * A runtime puts new code where old code was. So the top 16 bits of an ELF address count how often
 * that has happened there, and a function's code never shares an ELF address with another's. An
 * offset is the same, unless the dump had not caught up with the sample. Then those bits number a
 * span of time, and the ELF address is worked out again as the dump grows. */
#pragma once

#include "symbols/function.h"

struct jit_dump;

struct jit_dump_options {
    const char *root, *path; /* interned */
    bool is_live;
    bool shares_clock; /* the samples' times are of CLOCK_MONOTONIC, as the dump's are */
};

bool path_is_jit_dump(const char *path);

/* Never NULL: a dump that cannot be read knows nothing. */
struct jit_dump *jit_dump_open(const struct jit_dump_options *options);
void jit_dump_free(struct jit_dump *dump);
/* For the reader thread. A live dump then includes what its writer holds back (unflushed.h). */
void jit_dump_follow_writer(struct jit_dump *dump, pid_t pid, struct object *c_library,
                            run_addr start, file_off offset);

/* For the reader thread, with times that do not fall. */
file_off jit_dump_offset(struct jit_dump *dump, run_addr address, uint64_t time);
/* The offset that stands for whatever was there, if there was only ever one thing. */
file_off jit_dump_offset_at_any_time(elf_addr address);
/* False if it cannot be told which of several functions was there. */
bool jit_dump_offset_to_elf(struct jit_dump *dump, file_off offset, elf_addr *out);
run_addr jit_dump_run_address(elf_addr address);

struct jit_place {
    const char *name;  /* lasts as long as the dump */
    struct frame here; /* these two have a file and a line, or nothing */
    struct frame first;
};

bool jit_dump_place_at(struct jit_dump *dump, elf_addr address, struct jit_place *out);
/* From `address` to the end of its function. */
struct bytes jit_dump_code_at(struct jit_dump *dump, elf_addr address);
/* Appends every version of the code that has this name. */
void jit_dump_ranges(struct jit_dump *dump, const char *name, elf_range_vec *out);
uint16_t jit_dump_machine(struct jit_dump *dump);

/* These two wait for nothing. The first rises as the file grows. The second returns the file's
 * path if it is in use. */
uint32_t jit_dump_generation(struct jit_dump *dump);
const char *jit_dump_health(struct jit_dump *dump, const char *object_name, bool has_map,
                            note_vec *notes);
