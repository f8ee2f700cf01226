/* The kernel refuses what it can neither single-step nor simulate. It does accept an instruction
 * between an exclusive load and its store, where each trap makes the store fail and the target
 * try again for ever. */
#include "base/alloc.h"
#include "probe/sites/unsafe_code.h"
#include "symbols/dwarf/encoding.h"

enum { WIDTH = 4, LONGEST_EXCLUSIVE = 32 /* instructions */ };

enum skipped_effect { WRITES_NOTHING, WRITES_RT, IMPASSABLE };

static const struct refused_form {
    uint32_t mask, bits;
    enum skipped_effect effect;
} refused[] = {
    {0xff000000, 0xd8000000, WRITES_NOTHING}, /* PRFM (literal) */
    {0x3f000000, 0x18000000, WRITES_RT},      /* LDR and LDRSW (literal) */
    {0x3f000000, 0x1c000000, WRITES_NOTHING}, /* LDR (literal, SIMD), which is stepped wrongly */
    {0x3f800000, 0x08000000, IMPASSABLE},     /* exclusive loads and stores */
    {0xff000000, 0xd4000000, IMPASSABLE},     /* SVC, BRK and the like */
    {0xfe000800, 0xd6000800, IMPASSABLE},     /* branches that authenticate, such as RETAA */
    {0xfff8f01f, 0xd500401f, WRITES_NOTHING}, /* MSR (immediate) */
    {0xfff00000, 0xd5100000, WRITES_NOTHING}, /* MSR (register) */
    {0xffffffe0, 0xd53b4220, WRITES_RT},      /* MRS from DAIF */
};

/* Of the hints, it steps NOP, BTI and those of pointer authentication. */
static bool is_refused_hint(uint32_t word)
{
    unsigned hint = word >> 5 & 0x7f;
    bool is_pac = hint == 7 || (hint & 0x79) == 8 || (hint & 0x78) == 24,
         is_bti = (hint & 0x79) == 32;
    return (word & 0xfffff01f) == 0xd503201f && hint && !is_pac && !is_bti;
}

static const struct refused_form *find_refused(uint32_t word)
{
    static const struct refused_form hint = {.effect = WRITES_NOTHING};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if ((word & refused[i].mask) == refused[i].bits)
            return &refused[i];
    return is_refused_hint(word) ? &hint : NULL;
}

/* Zero, which is no instruction, outside of the image. */
static uint32_t word_in(struct bytes image, uint64_t offset)
{
    struct cursor cursor = cursor_into(image, offset, false);
    return cursor_u32(&cursor);
}

/* CASP shares the class of the exclusives, but needs no partner. */
static bool is_exclusive(uint32_t word)
{
    return (word & 0x3f800000) == 0x08000000 && (word & 0x80200000) != 0x00200000;
}

static bool is_exclusive_load(uint32_t word)
{
    return word >> 22 & 1;
}

/* The nearest exclusive access from `offset` on in steps of `step` bytes, or 0. */
static uint32_t find_exclusive(struct bytes image, uint64_t offset, int step)
{
    for (int i = 0; i < LONGEST_EXCLUSIVE; i++, offset += step)
        if (is_exclusive(word_in(image, offset)))
            return word_in(image, offset);
    return 0;
}

static bool is_within_exclusive_pair(struct bytes image, uint64_t offset)
{
    uint32_t before = find_exclusive(image, offset - WIDTH, -WIDTH);
    uint32_t after = find_exclusive(image, offset, WIDTH);
    return is_exclusive_load(before) && after && !is_exclusive_load(after);
}

struct unsafe_run unsafe_run_aarch64(struct bytes image, uint64_t offset)
{
    enum { ZERO_REGISTER = 31 };
    struct unsafe_run run = {.is_impassable = is_within_exclusive_pair(image, offset)};
    for (const struct refused_form *found;
         (found = find_refused(word_in(image, offset + run.size))); run.size += WIDTH) {
        unsigned rt = word_in(image, offset + run.size) & 0x1f;
        run.is_impassable |= found->effect == IMPASSABLE;
        if (found->effect == WRITES_RT && rt != ZERO_REGISTER)
            run.registers |= UINT64_C(1) << rt;
    }
    return run;
}
