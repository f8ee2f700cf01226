/* Read from the encoding, whose classes are few and regular. */
#include "base/bits.h"
#include "code/accesses/effect.h"

/* The last register's number means either the stack pointer or zero. */
enum { LAST_REGISTER = 31 };

static uint32_t field(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1u << count) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned count)
{
    return (int64_t)bits_extend(field(word, low, count), count, true);
}

static uint8_t or_zero(uint32_t word, unsigned low)
{
    return field(word, low, 5) == LAST_REGISTER ? OPERAND_NONE : field(word, low, 5);
}

static void clobber(struct effect *out, uint32_t word, unsigned low)
{
    out->clobbered |= 1u << field(word, low, 5) & ~(1u << LAST_REGISTER);
}

static struct operand_sum plus(uint8_t base, int64_t offset)
{
    return (struct operand_sum){base, OPERAND_NONE, .offset = offset};
}

/* `mode` is 1 to add the offset to the base afterwards, and 3 to add it first. */
static void set_address(struct effect *out, uint8_t base, int64_t offset, unsigned mode)
{
    out->memory.address = plus(base, mode == 1 ? 0 : offset);
    if (mode % 2)
        effect_assign(out, base, plus(base, offset));
    out->memory.is_stack_operation = mode % 2 && base == LAST_REGISTER;
}

static void set_transfer(struct effect *out, uint32_t word, bool loads, unsigned size,
                         unsigned registers)
{
    struct memory_effect *memory = &out->memory;
    memory->reads = loads;
    memory->writes = !loads;
    memory->size = size * registers;
    for (unsigned i = 0; i < registers && !field(word, 26, 1); i++)
        (loads ? memory->loaded : memory->stored)[i] = or_zero(word, 10 * i);
}

static void follow_single(uint32_t word, struct effect *out)
{
    bool is_vector = field(word, 26, 1);
    unsigned operation = field(word, 22, 2), mode = field(word, 10, 2);
    unsigned scale = is_vector && operation >= 2 ? 4 : field(word, 30, 2);
    uint8_t base = field(word, 5, 5);
    bool is_atomic = !field(word, 24, 1) && field(word, 21, 1) && mode != 2;
    if (is_atomic) {
        set_address(out, base, 0, 0);
        out->memory.reads = out->memory.writes = true;
        out->memory.size = 1 << scale;
        clobber(out, word, 0);
        return;
    }
    if (!is_vector && scale == 3 && operation >= 2) /* a prefetch */
        return;
    if (field(word, 24, 1))
        set_address(out, base, field(word, 10, 12) << scale, 0);
    else if (!field(word, 21, 1))
        set_address(out, base, signed_field(word, 12, 9), mode);
    else
        out->memory.address =
            (struct operand_sum){base, or_zero(word, 16), field(word, 13, 1) ? 0 : 32,
                                 1 << scale * field(word, 12, 1), 0};
    set_transfer(out, word, is_vector ? operation % 2 : operation, 1 << scale, 1);
}

static void follow_memory(uint32_t word, uint64_t address, struct effect *out)
{
    bool is_vector = field(word, 26, 1), loads = field(word, 22, 1);
    unsigned top = field(word, 30, 2);
    uint8_t base = field(word, 5, 5);
    if ((word & 0x38000000) == 0x38000000) {
        follow_single(word, out);
    } else if ((word & 0x38000000) == 0x28000000) { /* a pair */
        unsigned size = 4 << (is_vector ? top : top / 2);
        set_address(out, base, signed_field(word, 15, 7) * size, field(word, 23, 2));
        set_transfer(out, word, loads, size, 2);
    } else if ((word & 0x3b000000) == 0x18000000 && top < 3) { /* a literal */
        set_address(out, OPERAND_IMAGE, (int64_t)(address + 4 * signed_field(word, 5, 19)), 0);
        set_transfer(out, word, true, 4 << (is_vector ? top : top % 2), 1);
    } else if ((word & 0x3f000000) == 0x08000000) { /* exclusive, ordered or compare-and-swap */
        set_address(out, base, 0, 0);
        set_transfer(out, word, loads, 1 << top, 1);
        clobber(out, word, 16);
        if (field(word, 21, 1)) {
            out->memory = (struct memory_effect){plus(base, 0),
                                                 1 << top,
                                                 true,
                                                 true,
                                                 .loaded = {OPERAND_NONE, OPERAND_NONE},
                                                 .stored = {OPERAND_NONE, OPERAND_NONE}};
            out->clobbered = UINT32_MAX >> 1;
        }
    } else { /* vectors by their elements, and later extensions */
        set_address(out, base, 0, 0);
        out->memory.reads = loads;
        out->memory.writes = !loads;
        out->clobbered = field(word, 23, 1) << base;
        if (!is_vector)
            clobber(out, word, 0);
    }
}

/* Shifts and extensions are forms of one instruction. */
static void follow_bit_field(uint32_t word, struct effect *out)
{
    unsigned width = field(word, 31, 1) ? 64 : 32, turn = field(word, 16, 6);
    unsigned kept = field(word, 10, 6) + 1, left = (width - turn) % width;
    uint8_t from = or_zero(word, 5);
    if (!turn) {
        effect_assign(out, or_zero(word, 0), plus(from, 0));
        out->bits = kept % 64;
        out->is_signed = !field(word, 30, 1);
    } else if (kept <= turn && left < 31) {
        effect_assign(out, or_zero(word, 0),
                      (struct operand_sum){OPERAND_NONE,
                                           kept < 32 && kept < turn ? OPERAND_OTHER : from,
                                           kept < turn ? kept : 0, 1 << left, 0});
    }
    if (kept > turn) {
        out->picked = from;
        out->shift = turn;
        out->mask = kept == width ? 0 : UINT64_MAX >> (64 - kept + turn);
    }
}

static void follow_arithmetic(uint32_t word, uint64_t address, struct effect *out)
{
    uint8_t to = or_zero(word, 0), second = or_zero(word, 16);
    /* These may name the stack pointer, unless they set flags. */
    uint8_t to_any = field(word, 29, 1) ? to : field(word, 0, 5), first_any = field(word, 5, 5);
    int sign = field(word, 30, 1) ? -1 : 1;
    int64_t relative = signed_field(word, 5, 19) * 4 + field(word, 29, 2);
    out->bits = field(word, 31, 1) ? 0 : 32;
    if ((word & 0x1f000000) == 0x10000000) { /* adr, adrp */
        uint64_t whole = field(word, 31, 1) ? (address & ~UINT64_C(0xfff)) + relative * 4096
                                            : address + relative;
        effect_assign(out, to, plus(OPERAND_IMAGE, (int64_t)whole));
        out->bits = 0;
    } else if ((word & 0x1f800000) == 0x11000000) { /* add, sub: a constant */
        effect_assign(
            out, to_any,
            plus(first_any, sign * (int64_t)(field(word, 10, 12) << 12 * field(word, 22, 1))));
    } else if ((word & 0x1fe08000) == 0x0b000000 && field(word, 10, 5) < 31) { /* a register */
        effect_assign(
            out, to,
            (struct operand_sum){or_zero(word, 5), second, 0, sign * (1 << field(word, 10, 5)), 0});
    } else if ((word & 0x1fe00000) == 0x0b200000) { /* an extended one */
        unsigned bits = (8u << field(word, 13, 2)) % 64;
        effect_assign(out, to_any,
                      (struct operand_sum){first_any, bits && bits < 32 ? OPERAND_OTHER : second,
                                           bits, sign * (1 << field(word, 10, 3)), 0});
    } else if ((word & 0x7fe0ffe0) == 0x2a0003e0) { /* mov */
        effect_assign(out, to, plus(second, 0));
    } else if ((word & 0x7fe00000) == 0x52800000) { /* movz */
        effect_assign(out, to, plus(OPERAND_NONE, field(word, 5, 16)));
    } else if ((word & 0x3f800000) == 0x13000000) {
        follow_bit_field(word, out);
    } else if ((word & 0x7f408000) == 0x1b000000) { /* madd, smaddl, umaddl */
        effect_assign(out, to,
                      (struct operand_sum){or_zero(word, 10), or_zero(word, 5),
                                           32 * field(word, 21, 1), 1, 0});
        out->factor = second;
    } else if ((word & 0x1f800000) == 0x12000000 && to_any == LAST_REGISTER) { /* it aligns */
        out->clobbered = 1u << LAST_REGISTER;
    }
    if (out->target == OPERAND_NONE)
        clobber(out, word, 0);
}

struct effect aarch64_effect(struct bytes code, uint64_t address)
{
    struct effect effect = NO_EFFECT;
    struct cursor cursor =
        cursor_over(code.data, code.size, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    uint32_t word = cursor_u32(&cursor);
    /* Any of these fields may name a register. */
    effect.read = 1u << field(word, 0, 5) | 1u << field(word, 5, 5) | 1u << field(word, 10, 5) |
                  1u << field(word, 16, 5);
    bool is_branch_or_system = (word & 0x1c000000) == 0x14000000;
    if ((word & 0x0a000000) == 0x08000000)
        follow_memory(word, address, &effect);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        follow_arithmetic(word, address, &effect);
    else if ((word & ~0x1fu) == 0xd53bd040) /* mrs tpidr_el0 */
        effect_assign(&effect, or_zero(word, 0), plus(OPERAND_THREAD, 0));
    else if (is_branch_or_system
                 ? (word & 0xffe00000) == 0xd5200000
                 : (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000 ||
                       (word & 0xbfe0ec00) == 0x0e002c00)
        clobber(&effect, word, 0);              /* from a system register or a vector */
    else if ((word & 0xffe00000) == 0xd4000000) /* a system call */
        effect.clobbered = 1;
    else if (!is_branch_or_system && (word & 0x0e000000) != 0x0e000000) /* not known, as SVE */
        effect.clobbered = UINT32_MAX >> 1;
    return effect;
}
