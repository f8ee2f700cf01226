/* Decoding x86-64, i386 and aarch64 code, on any host. A disassembler serves one thread at a time;
 * any thread may make its own. */
#pragma once

#include "base/address.h"
#include "base/cursor.h"
#include "base/error.h"

/* The first two are the same on aarch64. SYNTAX_NONE may leave the text empty, which is faster. */
enum asm_syntax { SYNTAX_ATT, SYNTAX_INTEL, SYNTAX_COUNT, SYNTAX_NONE };

/* Where execution goes after an instruction. */
enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_JUMP,   /* always taken; one that leaves its function is a tail call */
    FLOW_BRANCH, /* a conditional jump */
    FLOW_RETURN,
    FLOW_TRAP,    /* never goes on: ud2, hlt, int3, brk */
    FLOW_INVALID, /* no instruction: one byte on x86, up to four on aarch64 */
};

static inline bool flow_jumps(enum flow flow)
{
    return flow == FLOW_JUMP || flow == FLOW_BRANCH;
}

enum __attribute__((packed)) vector_work {
    VECTOR_NONE,
    VECTOR_SCALAR,     /* floating-point arithmetic on one number */
    VECTOR_LOGIC,      /* on the bits of a whole register, of which only one number may matter */
    VECTOR_ARITHMETIC, /* on several numbers at once */
};

/* What an instruction does with vector registers. */
struct vector_use {
    enum vector_work work;
    uint8_t bytes, lane_bytes;
    bool moves_data; /* 16 bytes or more, which are neither a constant nor a spill */
};

enum { INSTRUCTION_TEXT_MAX = 192 };

struct instruction {
    elf_addr address;
    uint8_t size; /* at least 1 */
    enum flow flow;
    bool has_target; /* a direct call, jump or branch, whose text ends in the target as 0xHEX */
    bool has_data;   /* an operand is the address `data`, such as a RIP-relative one */
    bool is_padding; /* of a kind that assemblers and linkers fill gaps with */
    struct vector_use vector;
    elf_addr target, data;
    char text[INSTRUCTION_TEXT_MAX]; /* ASCII; one space parts the mnemonic from the operands */
};

struct disassembler;

/* Fails for an architecture that hotline cannot decode. */
MUST_CHECK struct error *disassembler_new(enum arch arch, enum asm_syntax syntax,
                                          struct disassembler **out);
void disassembler_free(struct disassembler *disassembler);

/* Decodes the instruction at the start of `code`, which is at `*address`, and advances both past
 * it. Returns false only when `code` is empty. */
bool disassembler_next(struct disassembler *disassembler, struct bytes *code, elf_addr *address,
                       struct instruction *out);
