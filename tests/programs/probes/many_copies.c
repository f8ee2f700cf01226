/* One function that is inlined 512 times, in 8 hosts. */
volatile long sum;

static inline __attribute__((always_inline)) void tally(long amount)
{
    sum += amount; /* add */
}

#define TWICE(what) what what
#define EIGHT_TIMES(what) TWICE(TWICE(TWICE(what)))
#define HOST(name)                                                                                 \
    __attribute__((noinline)) void name(long step)                                                 \
    {                                                                                              \
        EIGHT_TIMES(EIGHT_TIMES(tally(step); sum = __COUNTER__;))                                  \
    }

HOST(a) HOST(b) HOST(c) HOST(d) HOST(e) HOST(f) HOST(g) HOST(h)

int main(int count, char **arguments)
{
    a(count);
    return !arguments;
}
