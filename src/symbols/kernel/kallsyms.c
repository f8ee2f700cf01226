#include "symbols/kernel/kallsyms.h"

#include <ctype.h>

#include "base/file.h"
#include "base/intern.h"

/* The list has no sizes: a symbol reaches to the next, within reason. */
enum { KALLSYMS_SIZE_MAX = 256 << 20, FUNCTION_SIZE_MAX = 256 << 10, PAGE = 4096 };
enum { LINE_BYTES = 40 }; /* on average */

struct kernel_symbol {
    uint64_t address;
    const char *module;
    uint32_t name; /* an offset into `names` */
    char type;
};

struct kallsyms {
    VEC(struct kernel_symbol) symbols;
    char *names; /* at first the whole text, over which they are moved together */
    uint32_t names_size;
};

static const char *name_of(const struct kallsyms *list, const struct kernel_symbol *symbol)
{
    return list->names + symbol->name;
}

static void parse_line(struct kallsyms *list, char *line)
{
    struct kernel_symbol symbol = {0};
    char *end = line;
    for (; isxdigit((uint8_t)*end); end++)
        symbol.address = symbol.address << 4 | ((*end & 0xf) + 9 * (*end >> 6));
    /* "__pfx_NAME" is the padding before NAME, which doubles the list and never runs. */
    if (end[0] && end[1] && end[2] && !strncmp(end + 3, "__pfx_", strlen("__pfx_")))
        return;
    if (!symbol.address || end[0] != ' ' || !end[1] || end[2] != ' ' || !end[3])
        return;
    symbol.type = end[1];
    const char *name = end + 3;
    end = strchrnul(name, '\t');
    end = memchr(name, ' ', (size_t)(end - name)) ?: end;
    if (*end) {
        *end = '\0';
        symbol.module = intern(end + 1 + strspn(end + 1, " \t"));
    }
    if (toupper((uint8_t)symbol.type) == 'A' || name[0] == '$')
        return;
    symbol.name = list->names_size;
    list->names_size += (uint32_t)(end + 1 - name);
    memmove(list->names + symbol.name, name, (size_t)(end + 1 - name));
    vec_push(&list->symbols, symbol);
}

struct kallsyms *kallsyms_read(const char *path)
{
    struct kallsyms *list = xcalloc(1, sizeof *list);
    struct buf text = {0};
    struct error *error = file_read(path, KALLSYMS_SIZE_MAX, &text);
    vec_reserve(&list->symbols, text.length / LINE_BYTES);
    list->names = buf_take(&text);
    for (char *line = list->names, *next; !error && *line; line = next) {
        next = strchrnul(line, '\n');
        if (*next)
            *next++ = '\0';
        parse_line(list, line);
    }
    error_free(error);
    list->names = xrealloc(list->names, list->names_size);
    if (list->symbols.count)
        return list;
    kallsyms_free(list);
    return NULL;
}

void kallsyms_free(struct kallsyms *list)
{
    if (!list)
        return;
    vec_free(&list->symbols);
    free(list->names);
    free(list);
}

uint64_t kallsyms_address(const struct kallsyms *list, const char *name)
{
    vec_each (symbol, &list->symbols)
        if (!symbol->module && !strcmp(name_of(list, symbol), name))
            return symbol->address;
    return 0;
}

static bool is_code(const struct kallsyms *list, const struct kernel_symbol *symbol)
{
    int type = symbol->type | 0x20;
    const char *name = name_of(list, symbol);
    return (type == 't' || type == 'w') &&
           (name[0] != '_' || (strcmp(name, "_etext") && strcmp(name, "_einittext")));
}

uint64_t kallsyms_module_start(const struct kallsyms *list, const char *module)
{
    uint64_t lowest = 0;
    vec_each (symbol, &list->symbols)
        if (symbol->module == module && is_code(list, symbol) &&
            (!lowest || symbol->address < lowest))
            lowest = symbol->address;
    return lowest / PAGE * PAGE;
}

bool kallsyms_add_symbols(const struct kallsyms *list, const char *module, uint64_t shift,
                          struct symbol_table *table)
{
    if (!module)
        vec_reserve(&table->entries, table->entries.count + list->symbols.count);
    vec_each (symbol, &list->symbols) {
        if (module && symbol->module != module)
            continue;
        uint64_t start = symbol->address + shift;
        struct symbol_entry entry = {
            .start = start,
            .limit = start + MIN(FUNCTION_SIZE_MAX, UINT64_MAX - start),
            .name = name_of(list, symbol),
            .is_code = is_code(list, symbol),
            .is_global = isupper((uint8_t)symbol->type),
            .is_weak = toupper((uint8_t)symbol->type) == 'W',
        };
        vec_push(&table->entries, entry);
    }
    return table->entries.count > 0;
}
