#include "annotate/listing_accesses.h"

#include "base/thread.h"

static void *read_ahead(void *argument)
{
    AUTO_FREE struct listing_accesses *accesses = argument;
    struct symbol symbol;
    if (object_only_symbol(accesses->object, accesses->symbol, &symbol))
        access_finder_look_up(accesses->finder,
                              &(struct access_lookup){.address = symbol.range.start}, 1);
    return NULL;
}

/* NULL unless it had begun. */
static struct access_finder *take_finder(struct listing_accesses *accesses)
{
    struct access_finder *finder = accesses->finder;
    if (finder)
        pthread_join(accesses->thread, NULL);
    accesses->finder = NULL;
    return finder;
}

void listing_accesses_begin(struct listing_accesses *accesses, struct object *object,
                            const char *symbol)
{
    if (accesses->finder && accesses->object == object && accesses->symbol == symbol)
        return;
    access_finder_free(take_finder(accesses));
    accesses->object = object;
    accesses->symbol = symbol;
    accesses->finder = access_finder_new(object);
    accesses->thread = thread_start("hotline-access", read_ahead,
                                    memcpy(xmalloc(sizeof *accesses), accesses, sizeof *accesses));
}

void listing_accesses_ask(struct listing_accesses *accesses, const struct listing *listing,
                          const struct costs *costs)
{
    accesses->object = listing->function->object;
    vec_reserve(&accesses->lookups, listing->instructions.count);
    for (size_t i = 0; i < listing->instructions.count; i++)
        vec_push(&accesses->lookups,
                 (struct access_lookup){.address = listing->instructions.items[i].address,
                                        .is_optional =
                                            !costs ||
                                            costs->by_kind[COST_INSTRUCTION][i].own.samples <= 0});
}

void listing_accesses_find(struct listing_accesses *accesses)
{
    struct access_finder *finder = take_finder(accesses) ?: access_finder_new(accesses->object);
    access_finder_look_up(finder, accesses->lookups.items, accesses->lookups.count);
    access_finder_free(finder);
}

void listing_accesses_free(struct listing_accesses *accesses)
{
    access_finder_free(take_finder(accesses));
    vec_free(&accesses->lookups);
}
