/* One struct function for each function, however many symbols and DIEs describe it. */

#include <inttypes.h>

#include "symbols/dwarf/index.h"
#include "symbols/dwarf/names.h"
#include "symbols/function_table.h"
#include "symbols/names/demangle.h"

static const struct function *recall(struct object *object, const void *origin)
{
    struct function_table *table = object_functions(object);
    pthread_mutex_lock(&table->lock);
    const struct function **held = function_memo_find(&table->by_origin, origin);
    const struct function *function = held ? *held : NULL;
    pthread_mutex_unlock(&table->lock);
    return function;
}

/* Finds or adds the function, and remembers it for `origin` unless that is NULL. */
static const struct function *keep(struct object *object, struct function_record record,
                                   const void *origin)
{
    struct function_table *table = object_functions(object);
    struct function *function = &record.public;
    function->object = object;
    function->full_name = function->full_name ?: function->name;
    function->linkage_name = function->linkage_name ?: function->name;
    struct function_identity identity = {function->name, record.signature, function->file,
                                         record.is_described ? function->line : ~record.address,
                                         record.stem};
    if (table->no_demangle && name_is_mangled(function->linkage_name))
        function->name = function->linkage_name;
    pthread_mutex_lock(&table->lock);
    struct function_record **held = function_map_insert(&table->functions, identity, NULL);
    if (!*held) {
        function->id = (*table->next_id)++;
        *held = arena_copy(&table->arena, &record, sizeof record);
    }
    function = &(*held)->public;
    if (origin)
        *function_memo_insert(&table->by_origin, origin, NULL) = function;
    pthread_mutex_unlock(&table->lock);
    return function;
}

const struct function *object_named_function(struct object *object, const char *name)
{
    struct function_record record = {.public.name = name_intern(name, strlen(name))};
    return keep(object, record, NULL);
}

const struct function *function_of_generated_code(struct object *object, const char *name,
                                                  const char *file, uint32_t line)
{
    name = name_intern(name, strlen(name));
    struct function_record record = {.public = {.name = name, .file = file, .line = line}};
    return recall(object, name) ?: keep(object, record, name);
}

const struct function *function_of_nameless_code(struct object *object, uint64_t start)
{
    struct function_record record = {.has_address = true, .address = start};
    record.public.name = intern_printf("%s+0x%" PRIx64, object->name, start);
    return keep(object, record, NULL);
}

/* False if the name is not mangled. */
static bool name_from_mangled(struct function *function, const char *mangled, size_t length)
{
    function->linkage_name = name_intern(mangled, length);
    function->name = demangle(function->linkage_name, length, false);
    function->full_name = function->name ? demangle(function->linkage_name, length, true) : NULL;
    return function->name != NULL;
}

const struct function *function_of_symbol(struct object *object, struct symbol_table *table,
                                          const struct symbol_entry *entry)
{
    const struct function *known = recall(object, entry);
    if (known)
        return known;
    const struct symbol_entry *primary = symbol_table_primary(table, entry);
    struct function_record record = {.has_address = true, .address = primary->start};
    if (!name_from_mangled(&record.public, primary->name, symbol_base_length(table, primary)))
        record.public.name = demangle_symbol(record.public.linkage_name);
    return keep(object, record, entry);
}

/* A library's own name for a function, such as __libc_malloc, gives way to the exported one. */
static const char *best_known_alias(struct symbol_table *table, const char *name)
{
    const struct symbol_entry *own = symbol_table_named(table, name, strlen(name), NULL);
    const struct symbol_entry *best = own ? symbol_table_at(table, own->start) : NULL;
    bool is_better = best && best->start == own->start && best->is_global &&
                     !best->is_old_version && strspn(best->name, "_") < strspn(name, "_");
    return is_better ? intern(best->name) : name;
}

/* gcc's debug data has no linkage names for what is private to a unit, but a copy that was not
 * inlined has a symbol. */
static bool name_from_own_symbol(struct symbol_table *table, struct dw_ref origin,
                                 const char *own_name, struct function *function)
{
    if (dw_unit_is_c(origin.unit) || !origin.unit->scopes.is_made)
        return false;
    const struct dw_scopes *scopes = origin.unit->scopes.value;
    const uint32_t *number = index_map_find(&scopes->out_of_line, origin.offset);
    const struct symbol_entry *entry =
        number ? symbol_table_at(table, scopes->list.items[*number].entry) : NULL;
    struct function named = *function;
    if (!entry || !name_from_mangled(&named, entry->name, symbol_base_length(table, entry)))
        return false;
    /* Identical code may have been folded, which leaves another function's symbol there. */
    if (!memmem(named.name, strlen(named.name), own_name, dw_stem_length(own_name)))
        return false;
    *function = named;
    return true;
}

const struct function *function_of_origin(struct object *object, struct dw_ref origin)
{
    if (!origin.unit)
        return NULL;
    const void *die = origin.unit->file->sections[SECTION_INFO].data + origin.offset;
    const struct function *known = recall(object, die);
    if (known)
        return known;
    struct dw_identity identity = dw_identify(origin);
    const char *own_name = identity.name ?: identity.linkage_name, *mangled = identity.linkage_name;
    if (!own_name)
        return NULL;

    struct function_record record = {.is_described = true, .stem = dw_stem_hash(own_name)};
    struct function *function = &record.public;
    function->line = identity.line;
    if (identity.file_unit)
        function->file = source_path(object, identity.file_unit, identity.file);
    struct symbol_table *table = object_symbols(object);
    if (mangled && name_from_mangled(function, mangled, strlen(mangled))) {
        record.signature = function->full_name;
    } else if (!name_from_own_symbol(table, origin, own_name, function)) {
        function->name = dw_qualified_name(&identity) ?: function->linkage_name;
        if (identity.is_external && function->name[0] == '_')
            function->name = best_known_alias(table, function->name);
        if (mangled && !name_is_mangled(mangled))
            function->linkage_name = NULL;
    }
    return keep(object, record, die);
}

const struct function *function_of_scope(struct object *object, struct dw_scope *scope)
{
    if (!scope->function)
        scope->function = function_of_origin(object, scope->origin);
    return scope->function;
}
