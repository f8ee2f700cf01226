/* Spins in code that the symbol table gives to `overrun`, but its debug data does not. For x86-64,
 * with -fno-toplevel-reorder. */
void overrun(void)
{
    __asm__ volatile("call .Lbeyond" : : : "rcx");
}

__asm__(".Lbeyond: mov $300000000, %ecx\n"
        "1: dec %ecx\n"
        "jnz 1b\n"
        "ret\n");
#ifndef HONEST
__asm__(".size overrun, . - overrun");
#endif

int main(void)
{
    overrun();
    return 0;
}
