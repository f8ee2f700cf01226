/* What an instruction does with whole general registers, which is all that it takes to follow a
 * stack frame through code. Registers go by their DWARF numbers. Any thread. */
#pragma once

#include "code/disassembly/disassembler.h"

enum move_kind {
    MOVE_COPY,  /* `subject` becomes `base` plus `offset` */
    MOVE_LOAD,  /* it becomes the word at that address */
    MOVE_STORE, /* it is written there */
};

struct move {
    enum move_kind kind;
    uint8_t subject, base;
    int64_t offset;
};

struct moves {
    struct instruction instruction; /* without text */
    uint8_t count;
    struct move items[3]; /* in order; a call's or a return's own are left out */
    uint32_t spoilt;      /* a bit for each register that then gets some other value */
};

/* False unless `code`, which is at `address`, starts with an x86-64 or aarch64 instruction. */
bool moves_decode(enum arch arch, struct bytes code, elf_addr address, struct moves *out);
