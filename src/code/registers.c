#include "code/registers.h"

#include <string.h>

#include "base/alloc.h"

static const struct machine_register x86_64_registers[] = {
    {"ax", 0},   {"dx", 3},   {"cx", 2},   {"bx", 1},   {"si", 4},   {"di", 5},
    {"bp", 6},   {"sp", 7},   {"r8", 16},  {"r9", 17},  {"r10", 18}, {"r11", 19},
    {"r12", 20}, {"r13", 21}, {"r14", 22}, {"r15", 23}, {"ip", 8},   [49] = {"flags", 9},
};

static const struct machine_register aarch64_registers[] = {
    {"x0", 0},   {"x1", 1},   {"x2", 2},   {"x3", 3},   {"x4", 4},   {"x5", 5},   {"x6", 6},
    {"x7", 7},   {"x8", 8},   {"x9", 9},   {"x10", 10}, {"x11", 11}, {"x12", 12}, {"x13", 13},
    {"x14", 14}, {"x15", 15}, {"x16", 16}, {"x17", 17}, {"x18", 18}, {"x19", 19}, {"x20", 20},
    {"x21", 21}, {"x22", 22}, {"x23", 23}, {"x24", 24}, {"x25", 25}, {"x26", 26}, {"x27", 27},
    {"x28", 28}, {"x29", 29}, {"lr", 30},  {"sp", 31},  {"pc", 32},
};

static const struct register_set x86_64 = {
    .registers = x86_64_registers,
    .register_count = COUNT_OF(x86_64_registers),
    .stack_pointer = 7,
    .frame_pointer = 6,
    .program_counter = 16,
    .result = 0,
    .first_vector = 17,
    .last_vector = 82,
    .preserved = 1 << 3 | 1 << 6 | 0xf << 12,
    .entry_frame_size = 8,
};

static const struct register_set aarch64 = {
    .registers = aarch64_registers,
    .register_count = COUNT_OF(aarch64_registers),
    .stack_pointer = 31,
    .frame_pointer = 29,
    .program_counter = 32,
    .result = 0,
    .first_vector = 64,
    .last_vector = 127,
    .preserved = 0x7ff << 19,
    .entry_frame_size = 0,
};

const struct register_set *register_set_of(enum arch arch)
{
    return arch == ARCH_X86_64 ? &x86_64 : arch == ARCH_AARCH64 ? &aarch64 : NULL;
}

bool register_find(const struct register_set *arch, const char *name, unsigned *number)
{
    bool has_prefix = arch == &x86_64 && name[0] == 'r' && name[1] >= 'a';
    for (*number = 0; *number < arch->register_count; ++*number) {
        const char *known = arch->registers[*number].name;
        if (known && !strcmp(known, name + has_prefix))
            return true;
    }
    return false;
}
