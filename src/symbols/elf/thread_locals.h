/* Where an object's thread-local variables are. Threads are as in object.h. */
#pragma once

#include "symbols/object.h"

/* How a thread's block of them is found. */
struct thread_block {
    enum {
        BLOCK_UNKNOWN,
        BLOCK_FIXED,     /* at the thread pointer plus `offset` */
        BLOCK_BY_OFFSET, /* and plus the word that the dynamic linker left at `slot` */
        BLOCK_BY_MODULE, /* in glibc's table of blocks, at the index that it left there */
    } kind;
    uint64_t offset;
    elf_addr slot;
};

struct thread_block object_thread_block(struct object *object);
/* The offset in that block of the variable with this linkage name. */
bool object_thread_local(struct object *object, const char *name, uint64_t *offset);
