#include "code/disassembly/disassembler.h"

#include <inttypes.h>
#include <stdio.h>

#include "code/disassembly/decoders.h"

#if CS_API_MAJOR < 6
#define CS_ARCH_AARCH64 CS_ARCH_ARM64
#endif

struct error *disassembler_new(enum arch arch, enum asm_syntax syntax, struct disassembler **out)
{
    if (arch == ARCH_OTHER)
        return error_new("hotline disassembles x86-64, i386 and aarch64 code only");
    bool is_x86 = arch != ARCH_AARCH64;
    cs_mode mode = arch == ARCH_X86_64 ? CS_MODE_64 : is_x86 ? CS_MODE_32 : CS_MODE_ARM;
    csh capstone;
    cs_err failure = cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_AARCH64, mode, &capstone);
    if (failure != CS_ERR_OK)
        return error_new("capstone cannot decode this architecture: %s", cs_strerror(failure));

    struct disassembler *disassembler = xcalloc(1, sizeof *disassembler);
    disassembler->arch = arch;
    disassembler->syntax = syntax;
    disassembler->capstone = capstone;
    disassembler->decoded = cs_malloc(capstone);
    if (is_x86)
        x86_decoder_init(disassembler);
    *out = disassembler;
    return NULL;
}

void disassembler_free(struct disassembler *disassembler)
{
    if (!disassembler)
        return;
    if (disassembler->decoded)
        cs_free(disassembler->decoded, 1);
    cs_close(&disassembler->capstone);
    x86_wordings_free(&disassembler->wordings);
    arena_free(&disassembler->texts);
    free(disassembler);
}

size_t decode_with_capstone(struct disassembler *disassembler, struct bytes code,
                            struct instruction *out)
{
    cs_insn *decoded = disassembler->decoded;
    uint64_t address = out->address.v;
    if (!decoded ||
        !cs_disasm_iter(disassembler->capstone, &code.data, &code.size, &address, decoded))
        return 0;
    _Static_assert(sizeof decoded->mnemonic + sizeof decoded->op_str <= INSTRUCTION_TEXT_MAX,
                   "capstone's text must fit");
    char *end = stpcpy(out->text, decoded->mnemonic);
    if (decoded->op_str[0]) {
        *end++ = ' ';
        stpcpy(end, decoded->op_str);
    }
    return decoded->size;
}

/* The libraries write a target as 5, 0x1f or #0x1f. */
static void respell_target(struct instruction *instruction)
{
    char *last = strrchr(instruction->text, ' ');
    if (last)
        snprintf(last, sizeof instruction->text - (size_t)(last - instruction->text), " 0x%" PRIx64,
                 instruction->target.v);
}

bool disassembler_next(struct disassembler *disassembler, struct bytes *code, elf_addr *address,
                       struct instruction *out)
{
    if (code->size == 0)
        return false;
    *out = (struct instruction){.address = *address};
    if (disassembler->arch == ARCH_AARCH64)
        aarch64_decode(disassembler, *code, out);
    else
        x86_decode(disassembler, *code, out);
    if (out->has_target)
        respell_target(out);
    code->data += out->size;
    code->size -= out->size;
    address->v += out->size;
    return true;
}
