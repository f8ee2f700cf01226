/* Each function touches known members in a way of its own. All that pointers lead to lies in
 * `world`, so a debugger can tell from an address alone what is there. */
#include <stdio.h>
#include <string.h>

#define KEPT __attribute__((noinline))

struct point { int x, y; };
struct box { long id; struct point corner, extent; };
struct slot { long key; double value; };
struct table { struct slot *slots; long used, size; struct table *next; int counts[8], limits[8]; };
struct node { long weight; struct node *next; struct box *box; };
struct flags { unsigned low : 3, ready : 1, high : 4, wide : 8; unsigned char plain; };
struct variant { int tag; union { int small; double real; }; union { long whole; char *text; } u; };
struct cursor { char *at; long left; };
struct packet { long length; short words[]; };
struct shape { int kind; };
struct circle { struct shape base; int radius; long area; };
typedef struct { float re, im; } pair;

struct world {
    struct table tables[3];
    struct slot slots[64];
    struct node nodes[8];
    struct box boxes[8];
    struct flags flags;
    struct variant variant;
    struct cursor cursor;
    struct circle circle;
    pair pairs[64];
    int grid[8][8];
    char text[64];
} world;

long counter;
int before[16], after[16];
static struct box home;
__thread struct point here;
static union { struct packet packet; char room[64]; } storage;
volatile long sink;

KEPT void escape(void *pointer) { sink += (long)pointer; }

KEPT long member(struct table *table) { return table->size; }
KEPT int nested(const struct box *box) { return box->extent.y; }
KEPT long chain(struct table *table) { return table->next->next->used; }
KEPT long element(struct table *table, long i) { return table->slots[i].key; }
KEPT int inner_array(struct table *table, int i) { return table->limits[i]; }
KEPT int biased(struct table *table, long i) { return table->limits[i - 1]; }
KEPT int biased_global(long i) { return after[i - 2]; }
KEPT int matrix(int (*grid)[8], long row, long column) { return grid[row][column]; }
KEPT void global(void) { counter++; }
KEPT int global_member(void) { return home.corner.y++; }
KEPT int global_element(long i) { return before[i]; }
KEPT int thread_member(void) { return here.y++; }
KEPT int bit_test(struct flags *flags) { return flags->ready ? 7 : counter; }
KEPT void bit_set(struct flags *flags) { flags->ready = 1; }
KEPT unsigned bit_read(struct flags *flags) { return flags->high; }
KEPT unsigned bit_byte(struct flags *flags) { return flags->wide; }
KEPT double union_real(struct variant *v, double x) { return v->real * x; }
KEPT void union_small(struct variant *v) { v->small = 5; }
KEPT char union_text(struct variant *v) { return v->u.text[1]; }
KEPT short flexible(struct packet *packet, long i) { return packet->words[i]; }
KEPT float unnamed_type(pair *z) { return z->im; }
KEPT long downcast(struct shape *shape) { return ((struct circle *)shape)->area; }
KEPT void post_increment(struct cursor *cursor, char c) { *cursor->at++ = c; }

KEPT long list(struct node *node)
{
    long sum = 0;
    for (; node; node = node->next)
        sum += node->weight * node->box->corner.x;
    return sum;
}

KEPT double walk(const struct slot *slots, long count)
{
    double sum = 0;
    for (long i = 0; i < count; i++)
        sum += slots[i].value;
    return sum;
}

KEPT void rotate(pair *pairs, int count)
{
    for (int i = count - 1; i >= 0; i--)
        pairs[i].im += pairs[i].re;
}

KEPT long local(long seed)
{
    struct box box = {seed, {1, 2}, {3, 4}};
    escape(&box);
    return box.extent.x;
}

/* More pointers than there are registers that outlive a call. */
KEPT long spilled(struct world *w)
{
    struct table *a = w->tables[0].next, *b = w->tables[1].next;
    struct node *c = w->nodes[0].next, *d = w->nodes[1].next, *e = w->nodes[2].next;
    struct box *f = w->nodes[0].box, *g = w->nodes[1].box, *h = w->nodes[2].box;
    struct slot *i = w->tables[0].slots;
    escape(w);
    printf("%s", w->text + 63);
    return a->used + b->size + c->weight + d->weight * e->weight + f->id + g->corner.y + h->extent.x + i->key;
}

/* The paths bring pointers of different types to one load. */
KEPT long either(int which, struct table *table, struct node *node)
{
    long *chosen = which ? &table->size : &node->weight;
    escape(chosen);
    return *chosen;
}

KEPT long cases(int which, struct table *table, struct table *other)
{
    struct table *at = table;
    long sum = 0;
    switch (which) {
    case 0: at = other->next; /* fall through */
    case 1: sum += at->used; at = at->next; /* fall through */
    case 2: sum += at->size; break;
    case 3: sum = other->counts[2]; /* fall through */
    case 4: sum += table->limits[3]; other = table->next; /* fall through */
    case 5: sum *= other->used; break;
    case 6: sum = table->slots->key; break;
    }
    return sum;
}

KEPT long swapped(struct table *a, struct table *b, int times)
{
    long sum = 0;
    while (times--) {
        struct table *old = a;
        a = b;
        b = old->next;
        sum += a->used - old->size;
    }
    return sum;
}

int main(int count, char **words)
{
    struct world *w = &world;
    long one = count;
    for (int i = 0; i < 8; i++) {
        w->tables[i % 3] = (struct table){w->slots + 4 * i, i, 2 * i, &w->tables[(i + 1) % 3]};
        w->nodes[i] = (struct node){i, i < 7 ? &w->nodes[i + 1] : NULL, &w->boxes[7 - i]};
    }
    w->cursor.at = w->variant.u.text = w->text;
    escape(&w);
    escape(&home);
    struct table *t = w->tables;
    struct packet *packet = &storage.packet;
    escape(&packet);
    sink = member(t) + nested(w->boxes) + chain(t) + element(t, one + 2) + inner_array(t, one + 1) +
           biased(t, one + 2) + biased_global(one + 4) + matrix(w->grid, one + 1, one + 4) +
           global_member() + global_element(one + 2) + thread_member() + bit_test(&w->flags) +
           bit_read(&w->flags) + bit_byte(&w->flags) + union_real(&w->variant, one) +
           union_text(&w->variant) + flexible(packet, one + 3) + unnamed_type(w->pairs) +
           downcast(&w->circle.base) + list(w->nodes) + walk(w->slots, one + 20) + local(one) +
           spilled(w) + either(one, t, w->nodes) + either(!one, t, w->nodes) + swapped(t, t + 2, one + 3);
    for (int i = 0; i < 6 + one; i++)
        sink = cases(i, t, t + 1);
    global();
    bit_set(&w->flags);
    union_small(&w->variant);
    post_increment(&w->cursor, 'a' + one);
    rotate(w->pairs, one + 40);
    return 0;
}
