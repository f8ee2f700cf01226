/* Objects: the executables, libraries, kernels and JIT maps that code runs from.
 *
 * A store owns its objects and all that they hand out, until it is freed. Any thread may call
 * anything here. Functions marked "Blocks" may wait for a disk or for DWARF, so the UI thread
 * leaves them to a job. An object whose file is missing or damaged still answers, with less. */
#pragma once

#include <sys/types.h>

#include "base/address.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/note.h"

enum object_kind {
    OBJECT_FILE,
    OBJECT_VDSO,
    OBJECT_JIT, /* a process's anonymous code; its offsets are run-time addresses, but see
                   jit_dump.h */
    OBJECT_KERNEL,
    OBJECT_MODULE,
    OBJECT_UNKNOWN, /* no file, such as "[unknown]" */
};

/* The strings are borrowed for the life of the store, and any may be NULL. */
struct symbol_options {
    const char *symfs;
    const char *vmlinux;
    const char *kallsyms;
    bool force;       /* read JIT maps whoever owns them */
    bool no_demangle; /* functions go by their linkage names */
    /* Answer with what is at hand while debuginfod is asked, and raise object_generation() later.
     * Otherwise the first question about debug data waits for the download. */
    bool download_in_background;
};

/* What a mapping says about its object. Zero means not known. */
struct object_key {
    enum object_kind kind;
    const char *path;
    struct build_id build_id;
    uint64_t device, inode;
    pid_t pid;            /* the process that mapped it */
    run_addr start, end;  /* the mapping */
    bool is_live;         /* `pid` runs here and now, so /proc can be asked */
    uint64_t mapped_at;   /* if so, when it was mapped, by clock_now() */
    uint64_t recorded_by; /* if not, when its recording was last written, since 1970 */
    /* The kernel's offsets are run-time addresses. `anchor` is where the symbol `anchor_name`
     * ("_text") was, which gives the relocation. A module's offsets count from its mapping. */
    const char *anchor_name;
    run_addr anchor;
    const char *kernel_release; /* of the sampled machine */
};

struct object_store;

/* These fields never change. The rest of the object is private. */
struct object {
    uint32_t id; /* dense, from 0 */
    enum object_kind kind;
    const char *name; /* interned base name, as perf shows it: "libc.so.6", "[kernel.kallsyms]" */
    const char *path; /* interned, as it was mapped, without " (deleted)" */
};

struct object_store *object_store_new(const struct symbol_options *options);
/* Makes slow work, such as a download, give up soon. Call it before waiting for workers. */
void object_store_cancel(struct object_store *store);
void object_store_free(struct object_store *store);

/* Finds or adds the object. A live one's file is opened now, since it may be gone later. Quick
 * enough for the reader thread: it loads no symbols. */
struct object *object_store_get(struct object_store *store, const struct object_key *key);
/* An ELF file that the user named; a vmlinux or a module gets its kind. Blocks. */
MUST_CHECK struct error *object_store_open(struct object_store *store, const char *path,
                                           struct object **out);

/* Whether the program at `path` has DWARF, in itself or in a file on this machine. Blocks. */
bool program_has_debug_data(const char *path, const struct symbol_options *options);

static inline bool object_is_kernel(const struct object *object)
{
    return object->kind == OBJECT_KERNEL || object->kind == OBJECT_MODULE;
}

/* False for the one that stands in where nothing is known. */
static inline bool object_has_name(const struct object *object)
{
    return object->kind != OBJECT_UNKNOWN || strcmp(object->path, "[unknown]");
}

/* What is known without looking for the file; size 0 if nothing. Does not block. */
struct build_id object_build_id_at_hand(struct object *object);

/* These find and map the file on first use, but never wait for a thread that is reading DWARF. */
struct bytes object_image(struct object *object); /* the ELF file with the code; size 0 if none */
struct build_id object_build_id(struct object *object);
enum arch object_arch(struct object *object);
bool object_offset_to_elf(struct object *object, file_off offset, elf_addr *out);
bool object_elf_to_offset(struct object *object, elf_addr address, file_off *out);

/* A module's file gives its sections no addresses, so they get those of the kernel's layout,
 * counted from the start of its code. */
struct object_section {
    const char *name; /* interned */
    struct elf_range range;
    bool is_code;
};

bool object_section_at(struct object *object, elf_addr address, struct object_section *out);
/* Where object_image() was found, interned; NULL if there is none or it is no file. */
const char *object_image_path(struct object *object);
/* When that file was last written, in seconds since 1970; 0 if not known. */
int64_t object_modified_time(struct object *object);
/* A section such as ".debug_frame" from that file or the debug file, inflated; size 0 if none. */
struct bytes object_debug_section(struct object *object, const char *name);

/* The code at `range`, or as much of its start as can be had. Blocks. */
struct bytes object_code(struct object *object, struct elf_range range);

/* Rises when names that were given out can be bettered: a JIT map grew, or a download ended.
 * Does not block. */
uint32_t object_generation(struct object *object);

/* Where each kind of data came from, for people; NULL where there is none. Interned. */
struct object_origins {
    const char *symbols, *lines, *unwind;
    const char *activity; /* what it is busy with, such as a download and its progress */
};

/* Adds to `notes` what is known so far to be missing or wrong. Does not block. */
struct object_origins object_health(struct object *object, note_vec *notes);
