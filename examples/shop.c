/* A small shop, there to be profiled. Its day has three parts of a few seconds each, and each part
 * has its own hot spot: selling, ranking the best sellers, and printing receipts. In the back
 * room, three packers share one label printer.
 *
 * Usage: shop [SECONDS [SECONDS-FOR-EACH-PART]]   (by default it runs until it is stopped) */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { SHELVES = 64, ITEMS = 600, CART_SIZE = 32, PACKERS = 3 };

enum aisle { FRUIT, BAKERY, DAIRY };

struct item {
    char name[48];
    enum aisle aisle;
    int cents, stock;
    long sold;
    struct item *next;
};

struct table {
    size_t size;
    struct item *shelves[SHELVES];
};

static struct item items[ITEMS];
static struct table catalogue = {.size = SHELVES};

static inline size_t bucket(const struct table *table, const char *key)
{
    unsigned h = 0;
    for (size_t i = 0; key[i]; i++)
        h = h * 31 + (unsigned char)key[i];
    return h & (table->size - 1);
}

NOINLINE struct item *lookup(const struct table *table, const char *key);
NOINLINE void restock(struct table *table, struct item *item, int count);
NOINLINE long checkout(struct table *table, const char *const *cart, size_t count);
NOINLINE long rank_best_sellers(void);
NOINLINE long print_receipt(const struct item *item, int quantity);

struct item *lookup(const struct table *table, const char *key)
{
    struct item *item = table->shelves[bucket(table, key)];
    while (item && strcmp(item->name, key) != 0)
        item = item->next;
    return item;
}

/* Fresh goods go to the front of their shelf. */
void restock(struct table *table, struct item *item, int count)
{
    struct item **shelf = &table->shelves[bucket(table, item->name)];
    for (struct item **link = shelf; *link; link = &(*link)->next) {
        if (*link == item) {
            *link = item->next;
            break;
        }
    }
    item->next = *shelf;
    *shelf = item;
    item->stock += count;
}

long checkout(struct table *table, const char *const *cart, size_t count)
{
    long total = 0;
    for (size_t i = 0; i < count; i++) {
        struct item *item = lookup(table, cart[i]);
        if (item->stock == 0)
            restock(table, item, 3);
        item->stock--;
        item->sold++;
        total += item->cents;
    }
    return total;
}

static inline long takings(const struct item *item)
{
    return item->sold * item->cents;
}

/* An insertion sort, which was fine when the shop had ten items. */
long rank_best_sellers(void)
{
    const struct item *ranking[ITEMS];
    for (size_t count = 0; count < ITEMS; count++) {
        const struct item *item = &items[count];
        size_t place = count;
        for (; place > 0 && takings(ranking[place - 1]) < takings(item); place--)
            ranking[place] = ranking[place - 1];
        ranking[place] = item;
    }
    return ranking[0]->cents;
}

static inline unsigned checksum(const char *line, int length)
{
    unsigned crc = ~0U;
    for (int i = 0; i < length; i++) {
        crc ^= (unsigned char)line[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

long print_receipt(const struct item *item, int quantity)
{
    char line[128];
    int cents = item->cents * quantity;
    int length = snprintf(line, sizeof line, "%2d x %-48s %4d.%02d", quantity, item->name,
                          cents / 100, cents % 100);
    return checksum(line, length);
}

static unsigned roll(unsigned sides)
{
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)((state >> 32) * sides >> 32);
}

/* Most customers want the same three things. */
static const struct item *choose(void)
{
    unsigned taste = roll(100);
    return &items[taste < 45 ? 0 : taste < 75 ? 1 : taste < 95 ? 2 : roll(ITEMS)];
}

static NOINLINE long count_duplicates(void)
{
    long count = 0;
    for (size_t i = 0; i < ITEMS; i++)
        for (size_t j = 0; j < ITEMS; j++)
            count += i != j && strverscmp(items[i].name, items[j].name) == 0;
    return count;
}

/* Now and then the catalogue is checked, while the customers wait. */
static NOINLINE long serve_queue(void)
{
    static unsigned sales;
    const char *cart[CART_SIZE];
    for (size_t i = 0; i < CART_SIZE; i++)
        cart[i] = choose()->name;
    long total = ++sales % 250 == 0 ? count_duplicates() : 0;
    for (int customer = 0; customer < 200; customer++)
        total += checkout(&catalogue, cart, CART_SIZE - customer % 8);
    return total;
}

static NOINLINE long close_till(void)
{
    long total = 0;
    for (int i = 0; i < 200; i++)
        total += print_receipt(choose(), 1 + (int)roll(12));
    return total;
}

static void wrap_parcel(void)
{
    usleep(5000);
}

static NOINLINE void print_label(void)
{
    static pthread_mutex_t printer = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&printer);
    usleep(20000);
    pthread_mutex_unlock(&printer);
}

static void *pack(void *unused)
{
    pthread_setname_np(pthread_self(), "packer");
    for (;;) {
        wrap_parcel();
        print_label();
    }
    return unused;
}

static void open_shop(void)
{
    static const char *const goods[] = {"apples, red, by the kilo", "sourdough loaf, sliced",
                                        "whole milk, one litre"};
    for (int i = 0; i < ITEMS; i++) {
        struct item *item = &items[i];
        snprintf(item->name, sizeof item->name, i < 3 ? "%s" : "%s, lot %d", goods[i % 3], i);
        item->aisle = (enum aisle)(i % 3);
        item->cents = 50 + (int)roll(900);
        restock(&catalogue, item, 10);
    }
    pthread_t packer;
    for (int i = 0; i < PACKERS; i++)
        pthread_create(&packer, NULL, pack, NULL);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    static const char *const parts[] = {"selling", "ranking the best sellers", "printing receipts"};
    double closing_time = now() + (argc > 1 ? strtod(argv[1], NULL) : 1e9);
    double part_seconds = argc > 2 ? strtod(argv[2], NULL) : 6;
    long total = 0;
    open_shop();
    for (unsigned part = 0; now() < closing_time; part = (part + 1) % 3) {
        printf("shop: %s\n", parts[part]);
        fflush(stdout);
        double end = now() + part_seconds;
        /* All three jobs go on all day, so that a watched line never falls silent. */
        for (unsigned round = 0; now() < end && now() < closing_time; round++) {
            unsigned job = round % 16 < 3 ? round % 16 : part;
            total += job == 0 ? serve_queue() : job == 1 ? rank_best_sellers() : close_till();
        }
    }
    printf("shop: closed, with %ld on the books\n", total);
    return 0;
}
