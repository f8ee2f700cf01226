/* From a name, as a person spells it, to the functions that it may mean. */
#include <ctype.h>

#include "base/nearest.h"
#include "base/text.h"
#include "symbols/dwarf/index.h"
#include "symbols/function_table.h"
#include "symbols/names/demangle.h"

struct function_set {
    function_vec list;
    struct index_map ids;
};

static void add_once(struct function_set *set, const struct function *function)
{
    if (set_add(&set->ids, function->id))
        vec_push(&set->list, function);
}

static void free_set(struct function_set *set)
{
    vec_free(&set->list);
    index_map_free(&set->ids);
}

/* NULL if the linker dropped all of the unit's copies. */
static const struct function *function_with_code(struct object *object, struct dw_data *data,
                                                 const struct dw_indexed_function *entry)
{
    struct dw_scopes *scopes = dw_scopes_of(&data->main.units.items[entry->unit]);
    vec_each (scope, &scopes->list)
        if (scope->origin.offset == entry->origin.offset &&
            scope->origin.unit == entry->origin.unit)
            return function_of_scope(object, scope);
    return NULL;
}

static void read_scopes_if_marked(struct dw_unit *unit, size_t number, void *marks)
{
    if (((const bool *)marks)[number])
        dw_scopes_of(unit);
}

/* An inlined function can have copies in hundreds of units, which all CPUs then read. */
static void read_scopes_of(struct dw_data *data, const dw_function_index *entries)
{
    enum { MANY_ENTRIES = 16 };
    if (entries->count < MANY_ENTRIES)
        return;
    AUTO_FREE bool *marks = xcalloc(data->main.units.count, sizeof *marks);
    vec_each (entry, entries)
        marks[entry->unit] = true;
    dw_each_unit(data, read_scopes_if_marked, marks);
}

void object_match_functions(struct object *object, bool (*wanted)(const char *name, void *context),
                            void *context, function_vec *out)
{
    struct dw_data *data = object_dwarf(object);
    if (!data)
        return;
    AUTO_FREE struct index_map seen = {0};
    const dw_function_index *index = dw_index_of(data);
    AUTO_FREE dw_function_index matches = {0};
    vec_each (entry, index)
        if (!wanted || wanted(entry->name, context))
            vec_push(&matches, *entry);
    read_scopes_of(data, &matches);
    vec_each (entry, &matches) {
        const struct function *function = function_with_code(object, data, entry);
        if (function && set_add(&seen, function->id))
            vec_push(out, function);
    }
}

struct name_query {
    const char *text;  /* as it was asked */
    const char *plain; /* demangled */
    const char *word;  /* an identifier that a mangled name must contain; maybe empty */
    size_t word_length;
    struct function_set exact, partial;
};

static bool is_word_character(char character)
{
    return isalnum((uint8_t)character) || character == '_';
}

/* The last identifier outside all brackets. */
static void find_word(struct name_query *query)
{
    int depth = 0;
    query->word = query->plain;
    for (const char *at = query->plain; *at && !text_starts_with(at, "operator");) {
        size_t length = 0;
        while (is_word_character(at[length]))
            length++;
        if (length && !depth && (at == query->plain || at[-1] != ' ')) {
            query->word = at;
            query->word_length = length;
        }
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        at += MAX(length, 1U);
    }
}

static bool ends_with_parts(const char *name, size_t length, const char *parts)
{
    size_t size = strlen(parts);
    return size <= length && !strncmp(name + length - size, parts, size) &&
           (size == length || strchr(":./", name[length - size - 1]));
}

static size_t length_without_arguments(const char *name)
{
    size_t length = strlen(name);
    for (size_t at = length, depth = 0; at-- > 0 && (depth || name[at] == '>');) {
        depth += (name[at] == '>') - (name[at] == '<');
        if (!depth)
            return at;
    }
    return length;
}

static void judge(struct name_query *query, const struct function *function)
{
    const char *name = function->name, *full_name = function->full_name, *text = query->text;
    if (!strcmp(name, text) || !strcmp(full_name, text) || !strcmp(function->linkage_name, text))
        add_once(&query->exact, function);
    else if (ends_with_parts(name, strlen(name), text) ||
             ends_with_parts(name, length_without_arguments(name), text) ||
             ends_with_parts(full_name, strlen(full_name), text))
        add_once(&query->partial, function);
}

static bool may_match(const char *own_name, void *context)
{
    const struct name_query *query = context;
    size_t length = dw_stem_length(own_name);
    const char *at = memmem(query->plain, strlen(query->plain), own_name, length);
    for (; at; at = memmem(at + 1, strlen(at + 1), own_name, length))
        if ((at == query->plain || !is_word_character(at[-1])) && !is_word_character(at[length]))
            return true;
    /* Go's names are whole, and Rust spells a closure otherwise than its symbol does. */
    return ends_with_parts(own_name, length + strlen(own_name + length), query->plain) ||
           (own_name[0] == '{' && strchr(query->plain, '{'));
}

static void search_symbols(struct object *object, struct name_query *query)
{
    const struct symbol_table *table = object_symbols(object);
    size_t length = strlen(query->text);
    vec_each (entry, &table->entries) {
        if (!entry->is_code || entry->start == entry->end)
            continue;
        if (!strncmp(entry->name, query->text, length) &&
            (!entry->name[length] || symbol_base_length(table, entry) == length)) {
            add_once(&query->exact, object_host_at(object, (elf_addr){entry->start}, DEPTH_DEBUG));
        } else if ((name_is_mangled(entry->name) || table->keeps_suffixes) &&
                   memmem(entry->name, strlen(entry->name), query->word, query->word_length)) {
            judge(query, object_host_at(object, (elf_addr){entry->start}, DEPTH_DEBUG));
        }
    }
}

static void search_nameless_code(struct object *object, struct name_query *query)
{
    uint64_t address;
    const char *plus = strrchr(query->text, '+');
    if (plus && text_to_u64(plus + 1, &address))
        judge(query, object_host_at(object, (elf_addr){address}, DEPTH_DEBUG));
}

static struct error *no_such_function(struct object *object, const char *name)
{
    struct nearest nearest = {.wanted = name};
    const struct symbol_table *table = object_symbols(object);
    vec_each (entry, &table->entries)
        if (entry->is_code && !strchr(entry->name, '@') &&
            !entry->name[symbol_base_length(table, entry)])
            nearest_offer(&nearest, name_is_mangled(entry->name) ? demangle_symbol(entry->name)
                                                                 : entry->name);
    struct dw_data *data = object_dwarf(object);
    const dw_function_index *index = data ? dw_index_of(data) : &(dw_function_index){0};
    AUTO_FREE struct index_map offered = {0};
    vec_each (entry, index)
        if (set_add(&offered, entry->stem) && strcmp(entry->name, name))
            nearest_offer(&nearest, entry->name);
    return nearest_advise(&nearest, error_new("%s has no function %s", object->name, name),
                          data ? "check the spelling" : object_debug_advice(object));
}

struct error *object_find_functions(struct object *object, const char *name, function_vec *out)
{
    struct name_query query = {.text = name, .plain = demangle_symbol(name)};
    find_word(&query);
    AUTO_FREE function_vec described = {0};
    object_match_functions(object, may_match, &query, &described);
    vec_each (function, &described)
        judge(&query, *function);
    search_symbols(object, &query);
    search_nameless_code(object, &query);

    const function_vec *found = query.exact.list.count ? &query.exact.list : &query.partial.list;
    vec_each (function, found)
        vec_push(out, *function);
    struct error *error = found->count ? NULL : no_such_function(object, name);
    free_set(&query.exact);
    free_set(&query.partial);
    return error;
}
