#include "callchain/guess/guess.h"

#include <dwarf.h>

#include "callchain/guess/calls.h"
#include "callchain/guess/paths.h"
#include "symbols/cfi/rules.h"

enum {
    LOADS_MAX = 2, /* on the way to a value, such as a stack pointer that was saved to realign it */
    PROLOGUE_DISTANCE_MAX = 32 << 10,
    PROLOGUES_TRIED = 4,
};

typedef VEC(Dwarf_Op) op_vec;

static bool add_ops(const struct paths *paths, struct path_value value, unsigned loads, op_vec *ops)
{
    if (value.base < CFI_REGISTERS) {
        vec_push(ops, (Dwarf_Op){DW_OP_bregx, value.base, value.offset, 0});
        return true;
    }
    struct path_value address = paths->loaded_from.items[value.base];
    if (address.base == NOT_LOADED || loads == LOADS_MAX ||
        !add_ops(paths, address, loads + 1, ops))
        return false;
    vec_push(ops, (Dwarf_Op){.atom = DW_OP_deref});
    vec_push(ops, (Dwarf_Op){.atom = DW_OP_plus_uconst, .number = value.offset});
    return true;
}

/* `cfa` is NULL when that is the value. False if the value cannot be had from a sample. */
static bool describe(const struct paths *paths, struct path_value value,
                     const struct path_value *cfa, struct arena *arena, struct cfi_recipe *out)
{
    struct path_value slot = paths->loaded_from.items[value.base];
    if (value.base < CFI_REGISTERS) {
        *out = cfi_in_register(value.base, (int64_t)value.offset);
        return true;
    }
    if (cfa && slot.base == cfa->base && !value.offset) {
        *out = cfi_saved_at((int64_t)(slot.offset - cfa->offset));
        return true;
    }
    AUTO_FREE op_vec ops = {0};
    if (!add_ops(paths, value, 0, &ops))
        return false;
    vec_push(&ops, (Dwarf_Op){.atom = DW_OP_stack_value});
    *out =
        cfi_by_expression(arena_copy(arena, ops.items, ops.count * sizeof *ops.items), ops.count);
    return true;
}

/* Whether some path from `function` ends so that `is_wanted`. */
static bool can_end(struct object *object, const struct cfi_arch *arch, elf_addr function,
                    bool (*is_wanted)(const struct paths *, enum path_end))
{
    struct paths paths;
    paths_start(&paths, object, arch, function);
    enum path_end end;
    while ((end = paths_next(&paths)) != PATH_NONE_LEFT && !is_wanted(&paths, end))
        continue;
    paths_free(&paths);
    return end != PATH_NONE_LEFT;
}

static bool has_empty_frame(const struct paths *paths)
{
    unsigned sp = paths->arch->sp;
    return path_values_equal(paths->current.registers[sp], (struct path_value){sp, 0});
}

static bool returns(const struct paths *paths, enum path_end end)
{
    return end == PATH_RETURNS && has_empty_frame(paths);
}

static bool jumps_away(const struct paths *paths, enum path_end end)
{
    return end == PATH_TOO_LONG || (end != PATH_RETURNS && has_empty_frame(paths));
}

bool guess_may_jump_away(struct object *object, const struct cfi_arch *arch, elf_addr function)
{
    return can_end(object, arch, function, jumps_away);
}

/* A path that goes on after a call that never returns runs into the next function, and then seems
 * to have made that call with nothing on its stack. */
static bool has_run_into_other_function(const struct paths *paths, struct path_value return_slot)
{
    const struct path *path = &paths->current;
    return path->has_called && path_values_equal(path->call_sp, return_slot) &&
           !(path->callee.v && can_end(paths->object, paths->arch, path->callee, returns));
}

/* NULL unless the end of the current path shows where the caller's frame is. */
static const struct cfi_rule *rule_at_exit(struct paths *paths, struct arena *arena)
{
    const struct cfi_arch *arch = paths->arch;
    const struct path_value *registers = paths->current.registers;
    struct path_value cfa = registers[arch->sp], return_address = registers[arch->link];
    if (arch->link == arch->pc) {
        /* Code that pops its arguments moves the return address, but not its caller's frame. */
        return_address = paths_load(paths, cfa);
        cfa = paths->loaded_from.items[return_address.base];
        if (cfa.base == NOT_LOADED || has_run_into_other_function(paths, cfa))
            return NULL;
        cfa.offset += 8;
    }
    struct cfi_draft draft = {.is_guess = true};
    if (!describe(paths, cfa, NULL, arena, &draft.cfa) ||
        !describe(paths, return_address, &cfa, arena, &draft.return_address))
        return NULL;
    for (uint8_t number = 0; number < arch->pc; number++)
        if (arch->preserved >> number & 1 &&
            !path_values_equal(registers[number], (struct path_value){number, 0}) &&
            describe(paths, registers[number], &cfa, arena, &draft.saved[draft.saved_count]))
            draft.saved[draft.saved_count++].target = number;
    return cfi_rule_of_draft(arena, arch, &draft);
}

/* push %rbp with mov %rsp,%rbp soon after, or stp x29, x30, [sp, ...] */
static bool looks_like_prologue(const struct cfi_arch *arch, struct bytes code)
{
    enum { PUSH_FP = 0x55, SOON = 32 };
    struct cursor cursor = cursor_over(code.data, code.size, false);
    if (arch->id == ARCH_AARCH64)
        return (cursor_u32(&cursor) & 0xff407fff) == 0xa9007bfd;
    return code.data[0] == PUSH_FP && memmem(code.data, MIN(code.size, SOON), "\x48\x89\xe5", 3);
}

static bool arrives_with_frame(struct object *object, const struct cfi_arch *arch,
                               struct elf_range way, uint64_t *size)
{
    struct paths paths;
    paths_start(&paths, object, arch, way.start);
    paths.goal = way.end;
    enum path_end end;
    while ((end = paths_next(&paths)) >= PATH_RETURNS && end != PATH_ARRIVES)
        continue;
    struct path_value saved = paths_load(&paths, paths.current.registers[arch->fp]);
    struct path_value sp = paths.current.registers[arch->sp],
                      fp = paths.current.registers[arch->fp];
    *size = sp.base == fp.base ? fp.offset - sp.offset : 0;
    paths_free(&paths);
    return end == PATH_ARRIVES && path_values_equal(saved, (struct path_value){arch->fp, 0});
}

struct frame_shape guess_frame_shape(struct object *object, const struct cfi_arch *arch,
                                     elf_addr address)
{
    struct object_section section;
    if (!object_section_at(object, (elf_addr){address.v - 1}, &section))
        return (struct frame_shape){0};
    uint64_t unit = arch->id == ARCH_AARCH64 ? 4 : 1;
    uint64_t reach = MIN(address.v - section.range.start.v, PROLOGUE_DISTANCE_MAX);
    struct bytes code = object_code(object, (struct elf_range){{address.v - reach}, address});
    unsigned tried = 0;
    for (uint64_t back = unit; code.size == reach && back <= reach && tried < PROLOGUES_TRIED;
         back += unit) {
        if (!looks_like_prologue(arch, (struct bytes){code.data + reach - back, back}))
            continue;
        struct frame_shape shape = {{address.v - back}, 0};
        if (arrives_with_frame(object, arch, (struct elf_range){shape.prologue, address},
                               &shape.least_size))
            return shape;
        tried++;
    }
    return (struct frame_shape){0};
}

const struct cfi_rule *guess_rule(struct arena *arena, struct object *object,
                                  const struct cfi_arch *arch, elf_addr address, bool is_return)
{
    struct paths paths;
    paths_start(&paths, object, arch, address);
    elf_addr callee = {0};
    if (is_return) {
        call_ends_at(object, arch, address, &callee);
        paths_start_after_call(&paths, callee);
    }
    const struct cfi_rule *rule = NULL, *if_tail_call = NULL;
    for (enum path_end end; !rule && (end = paths_next(&paths)) >= PATH_RETURNS;) {
        if (end != PATH_JUMPS)
            rule = rule_at_exit(&paths, arena);
        else if (!if_tail_call)
            if_tail_call = rule_at_exit(&paths, arena);
    }
    paths_free(&paths);
    if (!rule && guess_frame_shape(object, arch, address).prologue.v)
        return &cfi_unknown_rule;
    return rule ?: if_tail_call ?: &cfi_dead_end_rule;
}
