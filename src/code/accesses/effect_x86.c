#include "code/accesses/effect.h"
#include "code/disassembly/x86.h"

enum { FRAME_POINTER = 6, STACK_POINTER = 7, WORD = 8 };

/* OPERAND_OTHER unless it is a general register, or the low end of one. */
static uint8_t register_number(ZydisRegister name)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    if (name == ZYDIS_REGISTER_NONE)
        return OPERAND_NONE;
    if (name < ZYDIS_REGISTER_AL || name > ZYDIS_REGISTER_R15)
        return OPERAND_OTHER;
    return numbers[ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) -
                   ZYDIS_REGISTER_RAX];
}

static uint32_t register_bit(ZydisRegister name)
{
    uint8_t number = register_number(name);
    return number < OPERAND_OTHER ? 1u << number : 0;
}

static uint8_t operand_register(const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return OPERAND_LOADED;
    bool is_high_byte =
        operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH;
    return operand->type != ZYDIS_OPERAND_TYPE_REGISTER || is_high_byte
               ? OPERAND_OTHER
               : register_number(operand->reg.value);
}

static struct operand_sum address_of(const ZydisDecodedOperand *operand, uint64_t next_address)
{
    struct operand_sum sum = {register_number(operand->mem.base),
                              register_number(operand->mem.index), .scale = operand->mem.scale,
                              .offset = operand->mem.disp.value};
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        return (struct operand_sum){OPERAND_IMAGE, OPERAND_NONE,
                                    .offset = (int64_t)(next_address + (uint64_t)sum.offset)};
    if (operand->mem.segment != ZYDIS_REGISTER_FS && operand->mem.segment != ZYDIS_REGISTER_GS)
        return sum;
    if (operand->mem.segment == ZYDIS_REGISTER_GS ||
        (sum.base != OPERAND_NONE && sum.index != OPERAND_NONE))
        return (struct operand_sum){OPERAND_OTHER, OPERAND_NONE, .offset = 0};
    if (sum.base != OPERAND_NONE)
        sum = (struct operand_sum){.index = sum.base, .scale = 1, .offset = sum.offset};
    sum.base = OPERAND_THREAD;
    return sum;
}

static enum memory_use use_of(const ZydisDecodedInstruction *instruction,
                              const ZydisDecodedOperand *operand)
{
    bool is_float = operand->element_type >= ZYDIS_ELEMENT_TYPE_FLOAT16 &&
                    operand->element_type <= ZYDIS_ELEMENT_TYPE_FLOAT80;
    ZydisMnemonic name = instruction->mnemonic;
    bool is_move = (instruction->meta.category == ZYDIS_CATEGORY_DATAXFER &&
                    name != ZYDIS_MNEMONIC_MOVSX && name != ZYDIS_MNEMONIC_MOVSXD) ||
                   instruction->meta.category == ZYDIS_CATEGORY_CMOV || name == ZYDIS_MNEMONIC_PUSH;
    if (is_float && (!is_move || operand->element_count == 1))
        return USE_FLOAT;
    return is_move ? USE_COPY : USE_INTEGER;
}

static void note_memory(const ZydisDecodedInstruction *instruction,
                        const ZydisDecodedOperand *operand, uint64_t address, struct effect *out)
{
    struct memory_effect *memory = &out->memory;
    ZydisInstructionCategory category = instruction->meta.category;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || category == ZYDIS_CATEGORY_WIDENOP ||
        category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_PREFETCH ||
        effect_touches_memory(out))
        return;
    memory->address = address_of(operand, address + instruction->length);
    memory->size = instruction->attributes & ZYDIS_ATTRIB_HAS_REP ? 0 : operand->size / 8;
    memory->reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    memory->writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    memory->use = use_of(instruction, operand);
    memory->is_stack_operation = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                                 operand->mem.segment == ZYDIS_REGISTER_SS;
    if (memory->is_stack_operation && memory->writes)
        memory->address.offset = -WORD;
}

static struct operand_sum plus(uint8_t base, int64_t offset)
{
    return (struct operand_sum){base, OPERAND_NONE, .offset = offset};
}

static struct operand_sum scaled(uint8_t base, uint8_t index, int32_t scale)
{
    return (struct operand_sum){base, index, .scale = scale};
}

/* Those whose first operand is a general register of 32 or 64 bits. */
static void follow_arithmetic(const struct x86_instruction *decoded, uint64_t address,
                              struct effect *out)
{
    const ZydisDecodedOperand *first = &decoded->operands[0], *second = first + 1;
    uint8_t to = operand_register(first), from = operand_register(second);
    bool is_constant = second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    int64_t number = is_constant ? second->imm.value.s : 0;
    ZydisMnemonic name = decoded->instruction.mnemonic;
    out->bits = first->size % 64;
    switch (name) {
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
    case ZYDIS_MNEMONIC_MOV:
        out->is_signed = name != ZYDIS_MNEMONIC_MOVZX && name != ZYDIS_MNEMONIC_MOV;
        out->bits = is_constant ? out->bits : second->size % 64;
        if (out->memory.address.base == OPERAND_THREAD && !out->memory.address.offset &&
            out->memory.address.index == OPERAND_NONE)
            effect_assign(out, to, plus(OPERAND_THREAD, 0)); /* its first word points to itself */
        else if (from == OPERAND_LOADED)
            out->memory.loaded[0] = to;
        else
            effect_assign(out, to, plus(is_constant ? OPERAND_NONE : from, number));
        break;
    case ZYDIS_MNEMONIC_LEA:
        effect_assign(out, to, address_of(second, address + decoded->instruction.length));
        break;
    case ZYDIS_MNEMONIC_ADD:
        effect_assign(out, to, is_constant ? plus(to, number) : scaled(to, from, 1));
        break;
    case ZYDIS_MNEMONIC_SUB:
        effect_assign(out, to, is_constant ? plus(to, -number) : scaled(to, from, -1));
        break;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        effect_assign(out, to, plus(to, name == ZYDIS_MNEMONIC_INC ? 1 : -1));
        break;
    case ZYDIS_MNEMONIC_NEG:
        effect_assign(out, to, scaled(OPERAND_NONE, to, -1));
        break;
    case ZYDIS_MNEMONIC_SHL:
        if (is_constant && number >= 0 && number < 31)
            effect_assign(out, to, scaled(OPERAND_NONE, to, 1 << number));
        break;
    case ZYDIS_MNEMONIC_IMUL:
        if (decoded->instruction.operand_count_visible == 3)
            effect_assign(out, to, scaled(OPERAND_NONE, from, (int32_t)second[1].imm.value.s));
        break;
    case ZYDIS_MNEMONIC_AND: /* all that is known is a factor */
        if (number > 0 && number < INT32_MAX)
            effect_assign(out, to,
                          scaled(OPERAND_NONE, OPERAND_OTHER, (int32_t)(number & -number)));
        break;
    case ZYDIS_MNEMONIC_XOR:
        if (to == from)
            effect_assign(out, to, plus(OPERAND_NONE, 0));
        break;
    default:
        break;
    }
}

static void follow_stack(const struct x86_instruction *decoded, struct effect *out)
{
    ZydisMnemonic name = decoded->instruction.mnemonic;
    if (name == ZYDIS_MNEMONIC_CALL)
        out->clobbered = 0;
    else if (name == ZYDIS_MNEMONIC_LEAVE)
        effect_assign(out, STACK_POINTER, plus(FRAME_POINTER, WORD));
    else if (name == ZYDIS_MNEMONIC_PUSH || name == ZYDIS_MNEMONIC_POP)
        effect_assign(out, STACK_POINTER,
                      plus(STACK_POINTER, name == ZYDIS_MNEMONIC_POP ? WORD : -WORD));
}

static void note_bits(const struct x86_instruction *decoded, struct effect *out)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    ZydisMnemonic name = decoded->instruction.mnemonic;
    uint64_t number = first[1].imm.value.u;
    uint8_t picked = operand_register(first);
    bool is_memory = picked == OPERAND_LOADED;
    if (first[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return;
    if (name == ZYDIS_MNEMONIC_TEST || name == ZYDIS_MNEMONIC_AND)
        out->mask = is_memory && name == ZYDIS_MNEMONIC_AND ? ~number : number;
    else if (is_memory && (name == ZYDIS_MNEMONIC_OR || name == ZYDIS_MNEMONIC_XOR))
        out->mask = number;
    else if (!is_memory && (name == ZYDIS_MNEMONIC_SHR || name == ZYDIS_MNEMONIC_SAR))
        out->shift = number % 64;
    if (name == ZYDIS_MNEMONIC_OR && !number) /* a fence */
        out->memory.writes = false;
    if (out->mask || out->shift)
        out->picked = picked;
}

struct effect x86_effect(enum arch arch, struct bytes code, uint64_t address)
{
    struct effect effect = NO_EFFECT;
    struct x86_instruction decoded;
    if (!x86_decode_operands(arch, code, &decoded)) {
        effect.clobbered = UINT32_MAX;
        return effect;
    }
    const ZydisDecodedOperand *first = decoded.operands;
    size_t count = decoded.instruction.operand_count;
    for (const ZydisDecodedOperand *operand = first; operand < first + count; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            effect.read |= register_bit(operand->mem.base) | register_bit(operand->mem.index);
            note_memory(&decoded.instruction, operand, address, &effect);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            uint32_t bit = register_bit(operand->reg.value);
            effect.read |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? bit : 0;
            effect.clobbered |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? bit : 0;
        }
    }
    if (decoded.instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
        effect.clobbered |= register_bit(ZYDIS_REGISTER_RAX);
    follow_stack(&decoded, &effect);
    if (count < 2)
        return effect;
    note_bits(&decoded, &effect);
    if (operand_register(first) < OPERAND_OTHER && first->size >= 32)
        follow_arithmetic(&decoded, address, &effect);
    else if (decoded.instruction.mnemonic == ZYDIS_MNEMONIC_MOV && effect.memory.writes &&
             operand_register(first + 1) < OPERAND_OTHER)
        effect.memory.stored[0] = operand_register(first + 1);
    if (effect.sum.base == OPERAND_LOADED || effect.sum.index == OPERAND_LOADED)
        effect.memory.loaded[0] = OPERAND_LOADED;
    if (effect.target < OPERAND_OTHER)
        effect.clobbered &= ~(1u << effect.target);
    if (effect.memory.loaded[0] < OPERAND_OTHER)
        effect.clobbered &= ~(1u << effect.memory.loaded[0]);
    return effect;
}
