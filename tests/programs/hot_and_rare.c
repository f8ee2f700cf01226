/* Calls rare() 200 times, and hot() a million times between each two of those calls. */
static volatile long sink;

__attribute__((noipa)) void hot(void) { sink++; }
__attribute__((noipa)) void rare(void) { sink--; }
__attribute__((noipa)) void tick(void) { rare(); sink++; }

int main(void)
{
    for (int round = 0; round < 200; round++) {
        tick();
        for (int i = 0; i < 1000000; i++)
            hot();
    }
    return 0;
}
