/* Where the values of a hit come from: a stopped thread, a sample's registers and stack, or what
 * the kernel fetched. One reader makes values from any of them. It never blocks, takes no lock and
 * looks at no debug data, so any thread may call it while the target waits. */
#pragma once

#include "probe/hits/hit.h"

enum { VECTOR_BYTES = 16 };

/* Each call returns NULL, or else why it has no answer, briefly and as a string that is never
 * freed: "fault". Registers go by their DWARF numbers, and the program counter is never asked for.
 */
struct value_source {
    void *context;
    const char *(*read_register)(void *context, unsigned number, uint64_t *out);
    /* The low bytes of xmm0 to xmm15 (17 to 32), st0 to st7 (33 to 40) or xmm16 on (67 to 82); on
     * aarch64, of v0 to v31 (64 to 95). */
    const char *(*read_vector)(void *context, unsigned number, uint8_t out[VECTOR_BYTES]);
    /* Reads up to `*size` bytes, and lowers that to how many there were. It fails only if there is
     * not even one. */
    const char *(*read_memory)(void *context, uint64_t address, void *out, size_t *size);
    /* fs_base, or tpidr_el0. The reader finds an object's thread-local block from it. */
    const char *(*read_thread_pointer)(void *context, uint64_t *out);
    /* What only tracefs knows, such as "$retval" in the kernel. */
    const char *(*read_special)(void *context, const char *word, uint64_t *out);
    const char *lacking; /* the answer of the calls above that are NULL */
    uint64_t load_bias;  /* the site's run-time address, less its ELF address */
    const char *comm;    /* the thread's name, for $comm; or NULL */
    /* Each read_memory() is a system call, so the reader asks for whole blocks, none of which
     * crosses a page, and keeps them for the rest of the hit. */
    bool is_remote;
};

/* A new hit, with every value read or missing. */
struct hit *hit_read(const struct probe *probe, const struct probe_site *site,
                     const struct value_source *source);

/* One value, for the caller to free with value_free(). `address` is the ELF address that the fetch
 * was made for. */
struct value fetch_value(const struct fetch *fetch, elf_addr address,
                         const struct value_source *source);

/* The least that gives all of a probe's values. Each can also give what those before it can. A
 * lesser source still gives some values, and says why the others are missing. */
enum value_needs {
    NEEDS_STACK,   /* general registers, and STACK_COPY_BYTES above the stack pointer */
    NEEDS_FETCHES, /* memory at fixed offsets from those, as the kernel fetches it */
    NEEDS_STOP,    /* a stopped thread */
};

enum { STACK_COPY_BYTES = 4096 };

enum value_needs probe_needs(const struct probe *probe);

/* The same for one value, whether or not the kernel has room for it. */
enum value_needs fetch_needs(const struct fetch *fetch, enum arch arch);
