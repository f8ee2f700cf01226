/* capstone words an instruction. Zydis, which knows more encodings, says how long it is and where
 * it leads, and words those that capstone rejects or misreads. */
#include <stdio.h>

#include "code/disassembly/decoders.h"

enum { FWAIT = 0x9b };
#define NOTRACK "notrack " /* a prefix that capstone 4 passes over */

bool x86_decode_operands(enum arch arch, struct bytes code, struct x86_instruction *out)
{
    bool wide = arch == ARCH_X86_64;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, code.data, code.size, &out->instruction, out->operands));
}

void x86_decoder_init(struct disassembler *disassembler)
{
    bool intel = disassembler->syntax == SYNTAX_INTEL;
    cs_option(disassembler->capstone, CS_OPT_SYNTAX,
              intel ? CS_OPT_SYNTAX_INTEL : CS_OPT_SYNTAX_ATT);

    const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } like_capstone[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
        {ZYDIS_FORMATTER_PROP_FORCE_SIZE, intel},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, (ZyanUPointer)ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, (ZyanUPointer)ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, (ZyanUPointer)ZYDIS_PADDING_DISABLED},
    };
    ZydisFormatterInit(&disassembler->formatter,
                       intel ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < COUNT_OF(like_capstone); i++)
        ZydisFormatterSetProperty(&disassembler->formatter, like_capstone[i].property,
                                  like_capstone[i].value);
}

static enum flow flow_of(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return FLOW_JUMP;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
        return FLOW_TRAP;
    default:
        if (instruction->meta.category == ZYDIS_CATEGORY_RET)
            return FLOW_RETURN;
        return instruction->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
    }
}

static void find_addresses(const struct x86_instruction *decoded, struct instruction *out)
{
    for (size_t i = 0; i < decoded->instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        bool is_target = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
        bool is_data = operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                       operand->mem.segment != ZYDIS_REGISTER_FS &&
                       operand->mem.segment != ZYDIS_REGISTER_GS &&
                       operand->mem.index == ZYDIS_REGISTER_NONE &&
                       decoded->instruction.mnemonic != ZYDIS_MNEMONIC_NOP;
        ZyanU64 address;
        if (!(is_target || is_data) ||
            !ZYAN_SUCCESS(
                ZydisCalcAbsoluteAddress(&decoded->instruction, operand, out->address.v, &address)))
            continue;
        out->has_target |= is_target;
        out->has_data |= is_data;
        *(is_target ? &out->target : &out->data) = (elf_addr){address};
    }
}

static bool size_is_evident(const struct x86_instruction *decoded, enum flow flow)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_NOP)
        return false;
    if (flow != FLOW_NEXT || instruction->meta.category == ZYDIS_CATEGORY_PUSH)
        return instruction->operand_width != 16;
    for (size_t i = 0; i < instruction->operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        bool is_count = i > 0 && (instruction->meta.category == ZYDIS_CATEGORY_SHIFT ||
                                  instruction->meta.category == ZYDIS_CATEGORY_ROTATE);
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !is_count &&
            operand->size == instruction->operand_width &&
            operand->reg.value >= ZYDIS_REGISTER_AL && operand->reg.value <= ZYDIS_REGISTER_R15)
            return instruction->mnemonic != ZYDIS_MNEMONIC_CRC32;
    }
    return false;
}

/* `mov %rax,%rbx` rather than `movq %rax,%rbx`, as objdump has it. */
static void drop_needless_suffix(const struct x86_instruction *decoded, struct instruction *out)
{
    char *text = out->text + (strncmp(out->text, "lock ", 5) ? 0 : 5);
    const char *plain = ZydisMnemonicGetString(decoded->instruction.mnemonic);
    size_t length = strcspn(text, " ");
    bool is_renamed =
        decoded->instruction.meta.category == ZYDIS_CATEGORY_CMOV || !strncmp(text, "movabs", 6);
    bool has_suffix =
        is_renamed || (length == strlen(plain) + 1 && !memcmp(text, plain, length - 1));
    if (has_suffix && strchr("bwlq", text[length - 1]) && size_is_evident(decoded, out->flow))
        memmove(text + length - 1, text + length, strlen(text + length) + 1);
}

/* Leaves no spaces around commas and signs, so that both libraries' text looks alike. */
static void tighten(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        bool needless = *from == ' ' && to > text &&
                        (strchr(",+-", to[-1]) || from[1] == '{' || !from[1] ||
                         ((from[1] == '+' || from[1] == '-') && from[2] == ' '));
        if (!needless)
            *to++ = *from;
    }
    *to = '\0';
}

/* capstone 4 accepts these, yet drops a prefix, scales a displacement wrongly or takes them for
 * an older instruction. */
static bool capstone_misreads(const ZydisDecodedInstruction *instruction)
{
    return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ||
           (instruction->mnemonic == ZYDIS_MNEMONIC_MOVQ && instruction->raw.rex.W) ||
           instruction->meta.isa_ext == ZYDIS_ISA_EXT_CET ||
           instruction->meta.isa_ext == ZYDIS_ISA_EXT_RDPID ||
           instruction->meta.isa_ext == ZYDIS_ISA_EXT_WAITPKG;
}

/* An AVX-512 integer comparison is known by its predicate: vpcmpeqb, not vpcmpb $0. */
static const char *predicate_of(const ZydisDecodedInstruction *instruction)
{
    static const char *const predicates[8] = {"eq", "lt", "le", NULL, "neq", "nlt", "nle", NULL};
    bool compares = instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
                    instruction->raw.imm[0].size &&
                    !strncmp(ZydisMnemonicGetString(instruction->mnemonic), "vpcmp", 5);
    uint64_t number = instruction->raw.imm[0].value.u;
    return compares && number < COUNT_OF(predicates) ? predicates[number] : NULL;
}

static void word_with_zydis(const struct disassembler *disassembler,
                            const struct x86_instruction *decoded, struct instruction *out)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const char *plain = ZydisMnemonicGetString(instruction->mnemonic);
    const char *predicate = predicate_of(instruction);
    char text[INSTRUCTION_TEXT_MAX - 32] = "";
    ZydisDecodedInstruction shown = *instruction;
    shown.operand_count_visible -= predicate != NULL;
    ZydisFormatterFormatInstruction(&disassembler->formatter, &shown, decoded->operands,
                                    shown.operand_count_visible, text, sizeof text, out->address.v,
                                    NULL);
    /* Zydis adds a size to vector mnemonics, as in vmovupsz, where assemblers take none. */
    const char *operands = text + strcspn(text, " ");
    if (predicate)
        snprintf(out->text, sizeof out->text, "vpcmp%s%s%s", predicate, plain + 5, operands);
    else if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
             !strncmp(text, plain, strlen(plain)))
        snprintf(out->text, sizeof out->text, "%s%s", plain, operands);
    else
        snprintf(out->text, sizeof out->text, "%s", text);
}

void x86_describe(const struct x86_instruction *decoded, struct instruction *out)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    out->size = instruction->length;
    out->flow = flow_of(instruction);
    out->is_padding =
        instruction->mnemonic == ZYDIS_MNEMONIC_NOP || instruction->mnemonic == ZYDIS_MNEMONIC_INT3;
    find_addresses(decoded, out);
}

static void word(struct disassembler *disassembler, const struct x86_instruction *decoded,
                 struct bytes code, struct instruction *out)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (capstone_misreads(instruction) ||
        decode_with_capstone(disassembler, code, out) != out->size)
        word_with_zydis(disassembler, decoded, out);
    else if (disassembler->syntax == SYNTAX_ATT)
        drop_needless_suffix(decoded, out);
    tighten(out->text);
    if ((instruction->attributes & ZYDIS_ATTRIB_HAS_NOTRACK) && !strstr(out->text, NOTRACK)) {
        memmove(out->text + strlen(NOTRACK), out->text, sizeof out->text - sizeof NOTRACK);
        memcpy(out->text, NOTRACK, sizeof NOTRACK - 1);
    }
}

/* Only a target depends on where an instruction is, and disassembler_next() writes that anew. So
 * all jumps of one kind share their wording, whatever their distance. */
static void recall_or_word(struct disassembler *disassembler, const struct x86_instruction *decoded,
                           struct bytes code, struct instruction *out)
{
    struct x86_encoding encoding = {.size = out->size};
    memcpy(encoding.bytes, code.data,
           out->has_target ? decoded->instruction.raw.imm[0].offset : out->size);
    const char **known = x86_wordings_insert(&disassembler->wordings, encoding, NULL);
    if (*known) {
        memcpy(out->text, *known, strlen(*known) + 1);
        return;
    }
    word(disassembler, decoded, code, out);
    *known = arena_strdup(&disassembler->texts, out->text);
}

static void decode_one(struct disassembler *disassembler, struct bytes code,
                       struct instruction *out)
{
    struct x86_instruction decoded;
    if (!x86_decode_operands(disassembler->arch, code, &decoded)) {
        out->size = 1;
        out->flow = FLOW_INVALID;
        snprintf(out->text, sizeof out->text, ".byte 0x%02x", code.data[0]);
        return;
    }
    x86_describe(&decoded, out);
    out->vector = x86_vector_use(&decoded);
    if (disassembler->syntax != SYNTAX_NONE)
        recall_or_word(disassembler, &decoded, code, out);
}

/* Assemblers write `fwait; fnstcw` as the one instruction `fstcw`, and so with its kin. */
static bool decode_waiting(struct disassembler *disassembler, struct bytes code,
                           struct instruction *out)
{
    if (code.size < 3 || code.data[0] != FWAIT)
        return false;
    struct instruction rest = {.address = {out->address.v + 1}};
    decode_one(disassembler, (struct bytes){code.data + 1, code.size - 1}, &rest);
    if (strncmp(rest.text, "fn", 2) != 0 || !strcmp(rest.text, "fnop"))
        return false;
    memmove(rest.text + 1, rest.text + 2, strlen(rest.text + 2) + 1);
    rest.address = out->address;
    rest.size++;
    *out = rest;
    return true;
}

void x86_decode(struct disassembler *disassembler, struct bytes code, struct instruction *out)
{
    if (!decode_waiting(disassembler, code, out))
        decode_one(disassembler, code, out);
}
