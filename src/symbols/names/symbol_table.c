#include "symbols/names/symbol_table.h"

#include "base/sort.h"
#include "base/text.h"
#include "symbols/names/demangle.h"

struct symbol_table *symbol_table_new(void)
{
    return xcalloc(1, sizeof(struct symbol_table));
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    vec_free(&table->entries);
    vec_free(&table->unwound);
    vec_free(&table->by_address);
    index_map_free(&table->first_by_name);
    free(table->next_by_name);
    arena_free(&table->names);
    free(table);
}

void symbol_table_add(struct symbol_table *table, struct symbol_entry entry, size_t length)
{
    length = MIN(length, NAME_LENGTH_MAX + 1);
    if ((table->name_bytes += length) > SYMBOL_NAMES_SIZE_MAX)
        return;
    entry.name = arena_strndup(&table->names, entry.name, length);
    entry.is_sized = entry.end > entry.start;
    entry.end = MAX(entry.start, entry.end);
    vec_push(&table->entries, entry);
}

bool symbol_name_is_plainer(const char *name, const char *other)
{
    return (COMPARE(strspn(name, "_"), strspn(other, "_"))
                ?: COMPARE(strlen(name), strlen(other))) < 0;
}

/* People know the exported, current name with the fewest underscores: `free`, and not `cfree` or
 * `__libc_free`. */
static int better_known_first(const struct symbol_entry *a, const struct symbol_entry *b)
{
    return COMPARE(b->is_code, a->is_code)
               ?: COMPARE(a->is_old_version, b->is_old_version)
               ?: COMPARE(b->is_global, a->is_global)
               ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))
               ?: COMPARE(a->is_weak, b->is_weak)
               ?: COMPARE(strlen(a->name), strlen(b->name))
               ?: strcmp(a->name, b->name) ?: COMPARE(b->source, a->source);
}

static int by_address(const void *left, const void *right)
{
    const struct symbol_entry *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end) ?: better_known_first(a, b);
}

/* A symbol without a size reaches to the next sign of other code, and never beyond its own unwind
 * entry, so that it does not claim stripped functions that follow it. */
static uint64_t inferred_end(const struct symbol_table *table, const struct symbol_entry *entry,
                             uint64_t next_start)
{
    uint64_t end = MIN(entry->limit, next_start);
    const struct indexed_range *own = range_index_find(&table->unwound, entry->start);
    const struct indexed_range *next = range_index_after(&table->unwound, entry->start);
    if (own)
        end = MIN(end, own->end);
    else if (next)
        end = MIN(end, next->start);
    return MAX(end, entry->start);
}

static void sort_entries(struct symbol_table *table)
{
    /* The kernel lists its own symbols in order, so only aliases and modules are left to sort. */
    struct symbol_entry *entries = table->entries.items;
    size_t count = table->entries.count, settled = MIN(count, 1U);
    while (settled < count && entries[settled - 1].start <= entries[settled].start)
        settled++;
    for (size_t i = settled; i < count; i++)
        while (settled && entries[settled - 1].start >= entries[i].start)
            settled--;
    VEC(struct symbol_entry) rest = {count ? entries + settled : NULL, count - settled, 0};
    vec_sort_by(entry, &rest, entry->start, by_address);
    for (size_t first = 0, end; first < settled; first = end) {
        end = first + 1;
        while (end < settled && entries[end].start == entries[first].start)
            end++;
        if (end - first > 1)
            qsort(entries + first, end - first, sizeof *entries, by_address);
    }
}

void symbol_table_finish(struct symbol_table *table)
{
    range_index_finish(&table->unwound);
    sort_entries(table);
    struct symbol_entry *entries = table->entries.items;
    vec_keep_if(entry, &table->entries,
                entry == entries || entry->start != entry[-1].start ||
                    strcmp(entry->name, entry[-1].name));
    uint64_t covered_until = 0;
    vec_reserve(&table->by_address, table->entries.count);
    for (size_t i = 0, next = 0; i < table->entries.count; i++) {
        struct symbol_entry *entry = &entries[i];
        while (next < table->entries.count && entries[next].start <= entry->start)
            next++;
        /* A label inside a function is no function itself. */
        if (entry->is_sized)
            covered_until = MAX(covered_until, entry->end);
        else if (entry->is_code && entry->start >= covered_until)
            entry->end = inferred_end(
                table, entry, next < table->entries.count ? entries[next].start : UINT64_MAX);
        if (!i || entry->start != entry[-1].start || entry->end != entry[-1].end)
            range_index_add(&table->by_address, entry->start, entry->end, i);
    }
    range_index_finish(&table->by_address);
}

const struct symbol_entry *symbol_table_at(const struct symbol_table *table, uint64_t address)
{
    const struct indexed_range *range = range_index_find(&table->by_address, address);
    return range ? &table->entries.items[range->value] : NULL;
}

size_t symbol_base_length(const struct symbol_table *table, const struct symbol_entry *entry)
{
    if (table->keeps_suffixes && !text_ends_with(entry->name, ".abi0"))
        return strlen(entry->name);
    return name_length_without_suffix(entry->name);
}

/* Chains the entries by their names without suffixes. Links count from 1. */
static void *index_names(void *argument)
{
    struct symbol_table *table = argument;
    table->next_by_name = xcalloc(table->entries.count + 1, sizeof *table->next_by_name);
    for (size_t i = table->entries.count; i-- > 0;) {
        const char *name = table->entries.items[i].name;
        uint64_t hash = hash_bytes(name, name_length_without_suffix(name));
        uint32_t *first = index_map_insert(&table->first_by_name, hash, NULL);
        table->next_by_name[i] = *first;
        *first = i + 1;
    }
    return table;
}

/* The next entry that may be of the same family as `length` bytes of `name`. */
static const struct symbol_entry *next_relative(struct symbol_table *table, const char *name,
                                                size_t length, const struct symbol_entry *previous)
{
    lazy_get(&table->naming, index_names, table);
    const uint32_t *link =
        previous ? &table->next_by_name[previous - table->entries.items]
                 : index_map_find(&table->first_by_name,
                                  hash_bytes(name, MIN(length, name_length_without_suffix(name))));
    return link && *link ? &table->entries.items[*link - 1] : NULL;
}

const struct symbol_entry *symbol_table_named(struct symbol_table *table, const char *name,
                                              size_t length, const struct symbol_entry *previous)
{
    while ((previous = next_relative(table, name, length, previous)))
        if (!strncmp(previous->name, name, length) && !previous->name[length])
            break;
    return previous;
}

static uint64_t distance(const struct symbol_entry *a, const struct symbol_entry *b)
{
    return MAX(a->start, b->start) - MIN(a->start, b->start);
}

const struct symbol_entry *symbol_table_primary(struct symbol_table *table,
                                                const struct symbol_entry *entry)
{
    size_t length = symbol_base_length(table, entry);
    if (!entry->name[length])
        return entry;
    const struct symbol_entry *exported = NULL, *sibling = NULL, *other = NULL;
    while ((other = next_relative(table, entry->name, length, other))) {
        if (!other->is_code || strncmp(other->name, entry->name, length))
            continue;
        bool is_plain = !other->name[length];
        if (is_plain && other->source && other->source == entry->source)
            return other;
        if (is_plain && !other->source &&
            (!exported || distance(other, entry) < distance(exported, entry)))
            exported = other;
        if (!sibling && !is_plain && other->source == entry->source)
            sibling = other;
    }
    if (exported)
        return symbol_table_at(table, exported->start) ?: exported;
    return sibling ?: entry;
}
