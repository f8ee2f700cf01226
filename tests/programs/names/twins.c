/* The linker can fold the three sums into one body. `sum_never` does not run, `sum_often` takes
 * twice the time of `sum_seldom`, and with an argument all is called through a pointer. */
#define SUM(name) __attribute__((noipa)) void name(long n) { while (n--) sink += n; }

volatile long sink;

SUM(sum_never)
SUM(sum_often)
SUM(sum_seldom)
void alias_of_other(void) __attribute__((alias("other")));
__attribute__((noipa)) void other(void) { for (long n = 20000000; n--;) sink ^= n; }

int main(int count, char **arguments)
{
    void (*volatile pointer)(long) = sum_often;
    if (count > 2)
        sum_never(1);
    for (int i = 0; i < 20; i++) {
        if (count > 1) {
            pointer(3000000);
            continue;
        }
        sum_often(4000000);
        sum_seldom(2000000);
    }
    alias_of_other();
    return 0;
}
