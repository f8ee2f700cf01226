/* Hand-written x86-64 without unwind tables, in the shapes that crypto and codec libraries have. */
#define FUNCTION(name, body)                                                                       \
    void name(void);                                                                               \
    __asm__(".text\n.type " #name ", @function\n" #name ": " body "\n.size " #name ", . - " #name)

FUNCTION(bare, "mov $2, %ecx; 1: dec %ecx; jnz 1b; ret");
FUNCTION(borrows_rbp, "push %rbx; push %rbp; xor %ebp, %ebp; call bare; pop %rbp; pop %rbx; ret");
FUNCTION(calls_with_no_frame, "call bare; ret");
FUNCTION(saves_by_moves, "sub $24, %rsp; mov %rbp, 8(%rsp); mov %rsp, %rbp; call bare;"
                         "mov 8(%rsp), %rbp; lea 24(%rsp), %rsp; ret");
FUNCTION(realigns, "mov %rsp, %rax; and $-64, %rsp; sub $128, %rsp; mov %rax, 64(%rsp);"
                   "xor %eax, %eax; call bare; mov 64(%rsp), %rsp; ret");
FUNCTION(hands_over, "push %rbx; lea bare(%rip), %rax; pop %rbx; jmp *%rax");
/* Straight on from its call that never returns lies the next function. */
FUNCTION(may_die, "sub $40, %rsp; test %rsp, %rsp; jnz 1f; call abort@plt; push %rbx; pop %rbx; ret;"
                  "1: add $40, %rsp; ret");

/* Its frame pointer is still in %rbp while the others run. */
__attribute__((noinline)) void calls_assembly(int size)
{
    volatile char bytes[size];
    bytes[0] = 0;
    borrows_rbp();
    calls_with_no_frame();
    saves_by_moves();
    realigns();
    hands_over();
    may_die();
}
