#include "code/disassembly/moves.h"

#include "base/bits.h"
#include "code/disassembly/decoders.h"

enum { NO_REGISTER = 0xff, X86_FP = 6, X86_SP = 7, AARCH64_SP = 31 };

static void add(struct moves *moves, enum move_kind kind, unsigned subject, unsigned base,
                int64_t offset)
{
    if (subject != NO_REGISTER)
        moves->items[moves->count++] = (struct move){kind, (uint8_t)subject, (uint8_t)base, offset};
}

static unsigned x86_number(ZydisRegister name)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    unsigned index = name - ZYDIS_REGISTER_RAX;
    return index < COUNT_OF(numbers) ? numbers[index] : NO_REGISTER;
}

static unsigned x86_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? x86_number(operand->reg.value)
                                                        : NO_REGISTER;
}

static unsigned x86_base(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE
               ? x86_number(operand->mem.base)
               : NO_REGISTER;
}

/* False if the instruction is not one that can be followed. */
static bool add_x86_moves(const struct x86_instruction *decoded, struct moves *moves)
{
    ZydisMnemonic name = decoded->instruction.mnemonic;
    ZydisInstructionCategory category = decoded->instruction.meta.category;
    const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
    if (category == ZYDIS_CATEGORY_PUSH || name == ZYDIS_MNEMONIC_PUSHFQ) {
        add(moves, MOVE_STORE, name == ZYDIS_MNEMONIC_PUSH ? x86_register(to) : NO_REGISTER, X86_SP,
            -8);
        add(moves, MOVE_COPY, X86_SP, X86_SP, -8);
    } else if (category == ZYDIS_CATEGORY_POP || name == ZYDIS_MNEMONIC_POPFQ) {
        add(moves, MOVE_COPY, X86_SP, X86_SP, 8);
        add(moves, MOVE_LOAD, name == ZYDIS_MNEMONIC_POP ? x86_register(to) : NO_REGISTER, X86_SP,
            -8);
    } else if (name == ZYDIS_MNEMONIC_LEAVE) {
        add(moves, MOVE_COPY, X86_SP, X86_FP, 8);
        add(moves, MOVE_LOAD, X86_FP, X86_FP, 0);
    } else if (name == ZYDIS_MNEMONIC_MOV && x86_base(to) != NO_REGISTER) {
        add(moves, MOVE_STORE, x86_register(from), x86_base(to), to->mem.disp.value);
    } else if (name == ZYDIS_MNEMONIC_MOV && x86_register(from) != NO_REGISTER) {
        add(moves, MOVE_COPY, x86_register(to), x86_register(from), 0);
    } else if ((name == ZYDIS_MNEMONIC_MOV || name == ZYDIS_MNEMONIC_LEA) &&
               x86_base(from) != NO_REGISTER) {
        add(moves, name == ZYDIS_MNEMONIC_MOV ? MOVE_LOAD : MOVE_COPY, x86_register(to),
            x86_base(from), from->mem.disp.value);
    } else if ((name == ZYDIS_MNEMONIC_ADD || name == ZYDIS_MNEMONIC_SUB) &&
               from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        add(moves, MOVE_COPY, x86_register(to), x86_register(to),
            name == ZYDIS_MNEMONIC_ADD ? from->imm.value.s : -from->imm.value.s);
    }
    return moves->count;
}

static bool decode_x86(struct bytes code, struct moves *out)
{
    struct x86_instruction decoded;
    if (!x86_decode_operands(ARCH_X86_64, code, &decoded))
        return false;
    x86_describe(&decoded, &out->instruction);
    if (out->instruction.flow != FLOW_NEXT || add_x86_moves(&decoded, out))
        return true;
    for (size_t i = 0; i < decoded.instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        unsigned number = x86_number(
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
        out->spoilt |= number == NO_REGISTER ? 0 : 1u << number;
    }
    return true;
}

/* For an operand in which that number means zero. */
static unsigned not_sp(unsigned number)
{
    return number == AARCH64_SP ? NO_REGISTER : number;
}

static uint32_t bit_unless_sp(unsigned number)
{
    return number == AARCH64_SP ? 0 : 1u << number;
}

/* A load or a store of one register or two, which may move its base before or after. */
static void add_aarch64_access(uint32_t word, struct moves *moves)
{
    bool is_pair = (word & 0x3a000000) == 0x28000000, is_vector = bits(word, 26, 1);
    bool is_scaled = !is_pair && bits(word, 24, 1);
    unsigned size = bits(word, 30, 2), base = bits(word, 5, 5);
    unsigned subjects[] = {bits(word, 0, 5), bits(word, 10, 5)};
    bool is_load = bits(word, 22, is_pair ? 1 : 2);
    bool is_whole = !is_vector && (is_pair ? size == 2 : size == 3 && !bits(word, 23, 1));
    int64_t offset = is_pair ? (int64_t)bits_extend(bits(word, 15, 7), 7, true) *
                                   (4 << (is_vector ? size : size / 2))
                     : is_scaled ? (int64_t)bits(word, 10, 12) * 8
                                 : (int64_t)bits_extend(bits(word, 12, 9), 9, true);
    enum { AFTER = 1, BEFORE = 3 };
    unsigned moving = is_pair ? bits(word, 23, 2) : is_scaled ? 0 : bits(word, 10, 2);
    for (unsigned turn = 0; turn < 1u + is_pair; turn++) {
        unsigned i = is_pair && subjects[0] == base ? 1 - turn : turn;
        if (is_whole)
            add(moves, is_load ? MOVE_LOAD : MOVE_STORE, not_sp(subjects[i]), base,
                (moving == AFTER ? 0 : offset) + 8 * (int64_t)i);
        else if (is_load && !is_vector)
            moves->spoilt |= bit_unless_sp(subjects[i]);
    }
    if (moving == AFTER || moving == BEFORE)
        add(moves, MOVE_COPY, base, base, offset);
}

static void add_aarch64_moves(uint32_t word, struct moves *moves)
{
    unsigned to = bits(word, 0, 5), from = bits(word, 5, 5);
    bool sets_flags = bits(word, 29, 1);
    if ((word & 0xbf800000) == 0x91000000) { /* add or sub, immediate */
        int64_t amount = (int64_t)bits(word, 10, 12) << (12 * bits(word, 22, 1));
        add(moves, MOVE_COPY, to, from, bits(word, 30, 1) ? -amount : amount);
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0 && bits(word, 16, 5) != AARCH64_SP) { /* mov */
        add(moves, MOVE_COPY, not_sp(to), bits(word, 16, 5), 0);
    } else if ((word & 0x3a000000) == 0x28000000 || (word & 0x3b000000) == 0x39000000 ||
               (word & 0x3b200000) == 0x38000000) {
        add_aarch64_access(word, moves);
    } else if ((word & 0xbf800000) == 0x0c800000 || (word & 0xbf800000) == 0x0d800000) {
        moves->spoilt = 1u << from; /* a vector access that moves its base */
    } else if (((word & 0x1fe00000) == 0x0b200000 && !sets_flags) ||
               ((word & 0x1f800000) == 0x12000000 && bits(word, 29, 2) != 3)) {
        moves->spoilt = 1u << to; /* the forms of add, sub and logic that can set sp */
    } else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000 ||
               (word & 0x0e400000) == 0x08400000) {
        moves->spoilt = bit_unless_sp(to); /* other arithmetic, and other loads */
    }
}

bool moves_decode(enum arch arch, struct bytes code, elf_addr address, struct moves *out)
{
    *out = (struct moves){.instruction.address = address};
    if (arch == ARCH_X86_64)
        return decode_x86(code, out);
    if (arch != ARCH_AARCH64 || code.size < sizeof(uint32_t))
        return false;
    add_aarch64_moves(aarch64_describe(code, &out->instruction), out);
    return true;
}
