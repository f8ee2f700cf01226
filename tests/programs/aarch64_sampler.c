/* A freestanding aarch64 program that samples itself. Each sample on stdout is x0 to x30, sp, pc,
 * a byte count, and that much of the stack. */
#define CALLED __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

enum { REGISTERS = 33, SIGUSR1 = 10, SIGALRM = 14, CONTEXT_REGISTERS = 23 };
enum { WRITE = 64, EXIT = 93, KILL = 129, SIGALTSTACK = 132, SIGACTION = 134, GETPID = 172 };
enum { SA_SIGINFO = 4, SA_ONSTACK = 0x8000000 };

long pid, stack_top;
static char other_stack[1 << 16];

__asm__(".text\n.globl _start\n.type _start, %function\n_start: .cfi_startproc\n"
        ".cfi_undefined x30\nmov x29, 0\nmov x1, sp\nbl main\n.cfi_endproc\n.size _start, .-_start\n"
        ".globl enter_handler\nenter_handler: adr x30, trampoline\nb handler\n"
        ".type trampoline, %function\ntrampoline: mov x8, 139\nsvc 0\n"
        ".size trampoline, .-trampoline\n");
/* Makes the handler return into a trampoline that, like the kernel's, has no unwind table. */
void enter_handler(void);

INLINED long call_kernel(long number, long a, long b, long c, long d)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
}

static void take_sample(int number, void *info, long *context)
{
    long *registers = context + CONTEXT_REGISTERS, size = stack_top - registers[31];
    call_kernel(WRITE, 1, (long)registers, 8 * REGISTERS, 0);
    call_kernel(WRITE, 1, (long)&size, 8, 0);
    call_kernel(WRITE, 1, registers[31], size, 0);
}

INLINED void sample(void) { call_kernel(KILL, pid, SIGALRM, 0, 0); }
CALLED void leaf(void) { sample(); }
CALLED void flexible(long size) { volatile char bytes[size]; bytes[0] = 1; leaf(); sample(); }
void (*volatile next)(long) = flexible;
CALLED void middle(void) { next(pid % 64 + 80); sample(); }
CALLED void handler(int number) { middle(); sample(); }
CALLED void raise_signal(void) { call_kernel(KILL, pid, SIGUSR1, 0, 0); }

INLINED void handle(long number, void *function, long flags)
{
    long action[4] = {(long)function, flags, 0, 0};
    call_kernel(SIGACTION, number, (long)action, 0, 8);
}

int main(int unused, char **top)
{
    long stack[3] = {(long)other_stack, 0, sizeof other_stack};
    stack_top = (long)top;
    pid = call_kernel(GETPID, 0, 0, 0, 0);
    call_kernel(SIGALTSTACK, (long)stack, 0, 0, 0);
    handle(SIGALRM, take_sample, SA_SIGINFO | SA_ONSTACK);
    handle(SIGUSR1, enter_handler, 0);
    middle();
    raise_signal();
    return call_kernel(EXIT, 0, 0, 0, 0);
}
