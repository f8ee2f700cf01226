/* A library with thread-local variables, for kinds.c. */
__thread long in_library = -1;
static __thread int calls;
volatile int seen;

void touch_library(long value)
{
    in_library = value;
    calls++;
    __asm__ volatile("" : : : "memory");
    seen = calls; /* touched */
}
