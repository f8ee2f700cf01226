/* The three kinds of code address. They are often equal, so the compiler keeps them apart. */
#pragma once

#include "base/vec.h"

/* In the profiled process. */
typedef struct {
    uint64_t v;
} run_addr;

/* Bytes into an object's file. */
typedef struct {
    uint64_t v;
} file_off;

/* As symbols, DWARF and objdump state it. */
typedef struct {
    uint64_t v;
} elf_addr;

/* Half-open. */
struct elf_range {
    elf_addr start, end;
};

typedef VEC(struct elf_range) elf_range_vec;

enum { BUILD_ID_MAX = 20 };

/* Longer ids are cut to BUILD_ID_MAX, as perf cuts them. Unused bytes are zero. */
struct build_id {
    uint8_t size; /* 0: none */
    uint8_t bytes[BUILD_ID_MAX];
};

enum arch { ARCH_OTHER, ARCH_X86_64, ARCH_I386, ARCH_AARCH64 };

#if defined(__x86_64__)
#define ARCH_HOST ARCH_X86_64
#elif defined(__aarch64__)
#define ARCH_HOST ARCH_AARCH64
#else
#error "hotline runs on x86-64 and aarch64"
#endif
