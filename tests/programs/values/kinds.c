/* Each function is called with values that the tests know. */
#include <complex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__clang__)
#define APART __attribute__((noinline, used))
#else
#define APART __attribute__((noipa))
#endif
#define KEEP(x) __asm__ volatile("" : : "g"(x) : "memory")

struct point { double x, y; };
struct mixed { int count; float share; double total; };
struct order {
    const char *name;
    struct point at;
    int qty;
    unsigned rush : 1;
    int delta : 5;
    double price;
    short history[3];
    char code[4];
    struct order *next;
};
struct span { const char *data; size_t size; };
struct file { const char *name; size_t size; };
struct outer { int id; struct { int id; struct point deep; } inner; };

volatile long sink;
__thread int own_number = 5;
extern __thread long in_library;
void touch_library(long value);

APART void record(struct order *order, struct outer *outer, struct order *none)
{
    KEEP(order); KEEP(outer); KEEP(none);
}

APART void arrays(int k, int n, const int *a, const char *text, int grid[2][3])
{
    int squares[20], ragged[n][n + 1];
    for (int i = 0; i < 20; i++)
        squares[i] = i * i;
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= n; j++)
            ragged[i][j] = 10 * i + j;
    KEEP(squares); KEEP(ragged);
    sink = k; /* arrays */
    KEEP(squares); KEEP(ragged); KEEP(k); KEEP(n); KEEP(a); KEEP(text); KEEP(grid);
}

APART double floats(double base, int times, float bias, struct point p, long double wide, __int128 huge,
                    double complex z)
{
    return base * times + bias + p.x + p.y + (double)wide + (huge > 0) + creal(z) + cimag(z);
}

APART struct mixed small_result(int n) { return (struct mixed){n, 0.5f, 2.25}; }
APART struct order large_result(int n) { return (struct order){.qty = n, .price = 1.5}; }

APART void stacked(long a, long b, long c, long d, long e, long f, long seventh, int eighth)
{
    volatile char room[64];
    room[a & 63] = 1;
    sink = rand() + a + b + c + d + e + f;
    sink = seventh + eighth;
}

APART void forgetful(int passed)
{
    sink = passed;
    sink = rand();
    sink = rand(); /* forgotten */
}

APART void relay(int handed)
{
    forgetful(handed);
    sink = 0;
}

APART void jumper(int given)
{
    sink = 0;
    forgetful(given + 1);
}

APART void spend(void)
{
    int steps = 0;
    sink = 1;
    while (rand() % 3)
        steps += sink;
    sink = 2; /* spent */
}

APART void ping(int n);

APART void pong(int n)
{
    sink = n;
    ping(n - 1);
}

APART void ping(int n)
{
    static int rounds;
    sink = n;
    sink = rand();
    if (++rounds < 2) /* bounced */
        pong(7);
}

APART void *threaded(void *argument)
{
    own_number = (int)(long)argument;
    touch_library(100 + own_number);
    sink = in_library; /* threaded */
    return NULL;
}

APART void counted(const struct span *word, const struct file *file) { KEEP(word); KEEP(file); }

APART void multiply(int n, double alpha, const double *a, double *out)
{
    for (int i = 0; i < n; i++) {
        double sum = 0, r = alpha * a[i];
        for (int k = 0; k < n; k++)
            sum += r * a[k]; /* summed */
        out[i] = sum + r;
    }
}

APART void at_edge(const int (*numbers)[16]) { KEEP(numbers); }

int main(int argc, char **argv)
{
    struct order *order = malloc(sizeof *order);
    *order = (struct order){strdup("tea"), {1.5, -2}, 3, 1, -4, 2.5, {7, 8, 9}, {'a', 'b', 'c', 'd'}, order};
    record(order, &(struct outer){1, {2, {3, 4}}}, NULL);
    arrays(2, 2, (int[]){10, 20, 30, 40}, "oak birch", (int[2][3]){{1, 2, 3}, {4, 5, 6}});
    sink = floats(2.5, 4, 0.25f, (struct point){1.25, 3.5}, 0.125L, -((__int128)1 << 100), 1 + 2 * I);
    sink = small_result(6).count + large_result(7).qty;
    stacked(1, 2, 3, 4, 5, 6, 77, -88);
    forgetful(11);
    forgetful(22);
    relay(33);
    jumper(55);
    void (*volatile indirect)(int) = forgetful;
    indirect(44);
    ping(9);
    counted(&(struct span){"oak birch", 3}, &(struct file){"notes.txt", 2});
    double products[2];
    multiply(argc + 1, 0.5 * argc, (double[]){2, 3}, products);
    KEEP(products);
    for (long i = 1; i <= 2; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, threaded, (void *)i);
        pthread_join(thread, NULL);
    }
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    at_edge((void *)(pages + 4096 - 8));
    munmap(pages + 4096, 4096);
    at_edge((void *)(pages + 4096 - 8));
    return 0;
}
