/* What one instruction does to the general registers and to memory, as far as addresses depend on
 * it. It is the same for every architecture. Registers go by their DWARF numbers. */
#pragma once

#include "base/address.h"
#include "base/cursor.h"

/* What can stand in a register's place. */
enum {
    OPERAND_NONE = 0xff,
    OPERAND_LOADED = 0xfe, /* what this instruction has just read from memory */
    OPERAND_IMAGE = 0xfd,  /* as a base: the offset is an ELF address */
    OPERAND_THREAD = 0xfc, /* the thread pointer */
    OPERAND_OTHER = 0xfb,  /* something that is not followed, such as a vector of indexes */
};

/* base + index * scale + offset */
struct operand_sum {
    uint8_t base, index;
    uint8_t index_bits; /* only so many of the index count; 0 for all */
    int32_t scale;
    int64_t offset;
};

/* What the bytes are taken for. */
enum memory_use { USE_COPY, USE_INTEGER, USE_FLOAT, USE_POINTER };

struct memory_effect {
    struct operand_sum address;
    uint16_t size; /* bytes; 0 if it varies */
    bool reads, writes;
    bool is_stack_operation; /* a push, a pop, a call or a return */
    enum memory_use use;
    /* The registers that get its first and second part, and those that it gets. */
    uint8_t loaded[2], stored[2];
};

/* In order: memory is read and written, `target` gets `sum`, and `clobbered` get unknown values. */
struct effect {
    struct memory_effect memory;
    struct operand_sum sum;
    uint8_t target;
    uint8_t factor; /* a register that the index is multiplied by too */
    uint8_t bits;   /* only so many of the sum are kept, and extended; 0 for all */
    bool is_signed;
    uint32_t read, clobbered; /* a bit for each register */
    /* It picks bits from the register `picked`, or else from memory: those of `mask`, if that is
     * not 0, after a shift to the right. */
    uint8_t picked, shift;
    uint64_t mask;
};

#define NO_EFFECT                                                                                  \
    ((struct effect){.memory = {.address = {.base = OPERAND_NONE, .index = OPERAND_NONE},          \
                                .loaded = {OPERAND_NONE, OPERAND_NONE},                            \
                                .stored = {OPERAND_NONE, OPERAND_NONE}},                           \
                     .sum = {.base = OPERAND_NONE, .index = OPERAND_NONE},                         \
                     .target = OPERAND_NONE,                                                       \
                     .factor = OPERAND_NONE,                                                       \
                     .picked = OPERAND_NONE})

static inline bool effect_touches_memory(const struct effect *effect)
{
    return effect->memory.reads || effect->memory.writes;
}

static inline void effect_assign(struct effect *effect, uint8_t target, struct operand_sum sum)
{
    effect->target = target;
    effect->sum = sum;
}

/* Of the instruction at the start of `code`. A call's effect leaves out what the callee does. */
struct effect x86_effect(enum arch arch, struct bytes code, uint64_t address);
struct effect aarch64_effect(struct bytes code, uint64_t address);
