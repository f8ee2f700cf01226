/* The kernel refuses a lock or segment prefix. Worse, Linux 6.1 and many after it judge an AVX
 * instruction by its last opcode byte alone: they take vpor for jmp and skip it, and vfnmadd132sd
 * for popf, which kills the target. */
#include "base/alloc.h"
#include "code/disassembly/x86.h"
#include "probe/sites/unsafe_code.h"

enum { OPCODE_NOP = 0x90 };

/* Whether the one-byte instruction with this opcode is one that the kernel refuses, emulates, or
 * patches up after its single step. */
static bool is_special_alone(uint8_t opcode)
{
    static const uint8_t spans[][2] = {
        {0x06, 0x07}, {0x0e, 0x0e}, {0x16, 0x17}, {0x1e, 0x1f}, {0x27, 0x27}, {0x2f, 0x2f},
        {0x37, 0x37}, {0x3f, 0x3f}, {0x60, 0x62}, {0x6c, 0x7f}, {0x82, 0x82}, {0x90, 0x90},
        {0x9a, 0x9a}, {0x9d, 0x9d}, {0xc2, 0xc3}, {0xca, 0xcf}, {0xd4, 0xd6}, {0xe4, 0xef},
        {0xf1, 0xf1}, {0xf4, 0xf4}, {0xfa, 0xfb}, {0xff, 0xff}};
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        if (opcode >= spans[i][0] && opcode <= spans[i][1])
            return true;
    return false;
}

static bool is_unsafe(const ZydisDecodedInstruction *instruction)
{
    static const uint8_t refused_prefixes[] = {0xf0, 0x26, 0x2e, 0x36, 0x3e};
    for (size_t i = 0; i < instruction->raw.prefix_count; i++)
        if (memchr(refused_prefixes, instruction->raw.prefixes[i].value, sizeof refused_prefixes))
            return true;
    switch (instruction->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return is_special_alone(instruction->opcode);
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return true;
    default: /* an exchange with r8 shares its opcode with nop */
        return instruction->mnemonic == ZYDIS_MNEMONIC_XCHG && instruction->opcode == OPCODE_NOP;
    }
}

static void skip(struct unsafe_run *run, const struct x86_instruction *decoded)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    run->size += decoded->instruction.length;
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        run->writes_memory |= operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        ZydisRegister whole =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
        if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
            run->registers |= 1U << dwarf_numbers[whole - ZYDIS_REGISTER_RAX];
    }
}

struct unsafe_run unsafe_run_x86_64(struct bytes image, uint64_t offset)
{
    struct unsafe_run run = {0};
    for (struct x86_instruction next; offset + run.size < image.size;) {
        struct bytes code = {image.data + offset + run.size, image.size - offset - run.size};
        if (!x86_decode_operands(ARCH_X86_64, code, &next) || !is_unsafe(&next.instruction))
            break;
        run.is_impassable |= next.instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
        skip(&run, &next);
    }
    return run;
}

static bool is_emulated(const struct x86_instruction *decoded)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    ZydisOperandType first = decoded->operands[0].type;
    if (instruction->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
        return instruction->meta.category != ZYDIS_CATEGORY_RET &&
               first == ZYDIS_OPERAND_TYPE_IMMEDIATE && !is_unsafe(instruction);
    return instruction->mnemonic == ZYDIS_MNEMONIC_PUSH && first == ZYDIS_OPERAND_TYPE_REGISTER;
}

static bool is_quick(const ZydisDecodedInstruction *instruction)
{
    static const ZydisMnemonic quick[] = {
        ZYDIS_MNEMONIC_ENDBR64, ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_LEA, ZYDIS_MNEMONIC_TEST,
        ZYDIS_MNEMONIC_CMP,     ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_NOP};
    for (size_t i = 0; i < COUNT_OF(quick); i++)
        if (instruction->mnemonic == quick[i])
            return true;
    return false;
}

struct unsafe_run stepped_run_x86_64(struct bytes image, uint64_t offset)
{
    enum { RUN_BYTES_MAX = 32 };
    struct unsafe_run run = {.is_impassable = true};
    for (struct x86_instruction next; run.size < RUN_BYTES_MAX && offset + run.size < image.size;
         skip(&run, &next)) {
        struct bytes code = {image.data + offset + run.size, image.size - offset - run.size};
        if (!x86_decode_operands(ARCH_X86_64, code, &next))
            break;
        run.is_impassable = !is_emulated(&next);
        if (!run.is_impassable || !is_quick(&next.instruction))
            break;
    }
    return run;
}
