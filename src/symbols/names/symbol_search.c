/* An object's symbols, by address and by linkage name. */
#include "symbols/elf/go_table.h"
#include "symbols/names/demangle.h"
#include "symbols/object_private.h"

static struct symbol describe(const struct symbol_entry *entry)
{
    return (struct symbol){
        .name = demangle_symbol(entry->name),
        .linkage_name = intern(entry->name),
        .range = {{entry->start}, {entry->end}},
        .is_code = entry->is_code,
        .is_ifunc = entry->is_ifunc,
        .is_global = entry->is_global,
        .is_old_version = entry->is_old_version,
    };
}

bool object_symbol_at(struct object *object, elf_addr address, struct symbol *out)
{
    const struct symbol_entry *entry = symbol_table_at(object_symbols(object), address.v);
    if (entry)
        *out = describe(entry);
    return entry != NULL;
}

void object_match_symbols(struct object *object, bool (*wanted)(const char *name, void *context),
                          void *context, symbol_vec *out)
{
    const struct symbol_table *table = object_symbols(object);
    vec_each (entry, &table->entries)
        if (!wanted || wanted(entry->name, context))
            vec_push(out, describe(entry));
}

static bool may_hold(const struct elf_file *file, const char *name)
{
    if (!file)
        return false;
    vec_each (section, &file->sections) {
        if (section->type != SHT_STRTAB)
            continue;
        struct bytes names = elf_section_contents(section);
        if (names.size && memmem(names.data, names.size, name, strlen(name)))
            return true;
    }
    return elf_file_section(file, ".gnu_debugdata") || go_table_of(file).count;
}

/* A look at the string tables often spares loading the symbols. Stubs' names are made up. */
static bool surely_lacks(struct object *object, const char *name)
{
    return object->kind == OBJECT_FILE && !object_inside(object)->symbols.is_made &&
           !strchr(name, '@') && !may_hold(object_file(object), name) &&
           !may_hold(object_debug_file(object), name);
}

void object_find_symbols(struct object *object, const char *linkage_name, symbol_vec *out)
{
    if (surely_lacks(object, linkage_name))
        return;
    struct symbol_table *table = object_symbols(object);
    const struct symbol_entry *entry = NULL;
    while ((entry = symbol_table_named(table, linkage_name, strlen(linkage_name), entry)))
        vec_push(out, describe(entry));
}

bool object_only_symbol(struct object *object, const char *linkage_name, struct symbol *out)
{
    struct symbol_table *table = object_symbols(object);
    size_t length = strlen(linkage_name);
    const struct symbol_entry *entry = symbol_table_named(table, linkage_name, length, NULL);
    if (!entry || symbol_table_named(table, linkage_name, length, entry))
        return false;
    *out = describe(entry);
    return true;
}
