/* What each architecture gives the disassembler. Private to it. */
#pragma once

#include <capstone/capstone.h>

#include "base/arena.h"
#include "base/map.h"
#include "code/disassembly/disassembler.h"
#include "code/disassembly/x86.h"

struct x86_encoding {
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH], size;
};

MAP_DEFINE(x86_wordings, struct x86_encoding, const char *);

struct disassembler {
    enum arch arch;
    enum asm_syntax syntax;
    csh capstone;
    cs_insn *decoded;
    /* x86 */
    ZydisFormatter formatter;
    struct x86_wordings wordings; /* most instructions recur, and wording them is slow */
    struct arena texts;
    /* aarch64: the pages that `adrp` has left in registers since the last jump */
    uint64_t pages[32];
    uint32_t has_page;
    elf_addr expected; /* the address after the last instruction */
};

/* Puts capstone's text in `out` and returns the size that it decoded, or returns 0. */
size_t decode_with_capstone(struct disassembler *disassembler, struct bytes code,
                            struct instruction *out);

static inline uint32_t bits(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1u << count) - 1);
}

/* These set an instruction's size and flow. The second needs a whole word, and returns it. */
void x86_describe(const struct x86_instruction *decoded, struct instruction *out);
uint32_t aarch64_describe(struct bytes code, struct instruction *out);

void x86_decoder_init(struct disassembler *disassembler);

/* `code` is not empty, and `out` is zero but for its address. */
void x86_decode(struct disassembler *disassembler, struct bytes code, struct instruction *out);
void aarch64_decode(struct disassembler *disassembler, struct bytes code, struct instruction *out);

struct vector_use x86_vector_use(const struct x86_instruction *decoded);
struct vector_use aarch64_vector_use(const char *text);
