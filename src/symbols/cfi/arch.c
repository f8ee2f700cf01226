#include "symbols/cfi/cfi.h"

/* mov $15, %rax; syscall */
static const uint8_t x86_64_sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
/* mov x8, #139; svc #0 */
static const uint8_t aarch64_sigreturn[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};

/* DWARF's order is rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip. */
static const struct cfi_arch x86_64 = {
    .id = ARCH_X86_64,
    .register_count = 17,
    .sp = 7,
    .fp = 6,
    .pc = 16,
    .link = 16,
    .result = 0,
    .second_argument = 4,
    .preserved = 0xf048,
    .sample_bits = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    .sigreturn_code = {x86_64_sigreturn, sizeof x86_64_sigreturn},
    .sigreturn_base = 40, /* uc_mcontext in a ucontext */
    .sigreturn_words = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16},
};

/* Everyone's order is x0 to x30, sp, pc. */
#define AARCH64_ORDER                                                                              \
    {                                                                                              \
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,  \
            25, 26, 27, 28, 29, 30, 31, 32                                                         \
    }

static const struct cfi_arch aarch64 = {
    .id = ARCH_AARCH64,
    .register_count = 33,
    .sp = 31,
    .fp = 29,
    .pc = 32,
    .link = 30,
    .result = 0,
    .second_argument = 1,
    .preserved = 0x3ff80000,
    .sample_bits = AARCH64_ORDER,
    .signs_returns = true,
    .sigreturn_code = {aarch64_sigreturn, sizeof aarch64_sigreturn},
    .sigreturn_base = 128 + 176 + 8, /* a siginfo, uc_mcontext in a ucontext, the fault address */
    .sigreturn_words = AARCH64_ORDER,
};

const struct cfi_arch *cfi_arch_of(enum arch arch)
{
    return arch == ARCH_X86_64 ? &x86_64 : arch == ARCH_AARCH64 ? &aarch64 : NULL;
}
