#include "probe/sites/kernel_names.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"

/* The last symbol with a name of its own before `address`. A module's sections move apart. */
static bool find_neighbour(struct object *object, uint64_t address, struct symbol *out)
{
    struct object_section own, other;
    AUTO_FREE symbol_vec symbols = {0};
    bool found = false;
    if (object_section_at(object, (elf_addr){address}, &own))
        object_match_symbols(object, NULL, NULL, &symbols);
    for (size_t i = symbols.count; !found && i-- > 0;) {
        struct symbol only;
        *out = symbols.items[i];
        found =
            out->range.start.v <= address && object_section_at(object, out->range.start, &other) &&
            !strcmp(own.name, other.name) && object_only_symbol(object, out->linkage_name, &only);
    }
    return found;
}

const char *kernel_anchor(struct object *object, uint64_t address, bool is_data, uint64_t *offset)
{
    struct symbol own, other;
    bool has_symbol = object_symbol_at(object, (elf_addr){address}, &own);
    bool is_unique = has_symbol && object_only_symbol(object, own.linkage_name, &other);
    bool prefers_own = is_unique && (is_data || !object_image(object).size);
    if (!prefers_own && object->kind == OBJECT_KERNEL &&
        object_only_symbol(object, "_text", &other) && other.range.start.v <= address)
        own = other;
    else if (!has_symbol || (!is_unique && !find_neighbour(object, address, &own)))
        return NULL;
    *offset = address - own.range.start.v;
    return own.linkage_name;
}

/* As the kernel knows it: "[my-module]" and "my-module.ko.xz" are both my_module. */
static void add_module_name(struct buf *out, const char *name)
{
    for (name += *name == '['; *name && *name != ']' && *name != '.'; name++)
        buf_putc(out, *name == '-' ? '_' : *name);
}

const char *kernel_place(struct object *object, uint64_t address)
{
    uint64_t offset;
    const char *anchor = kernel_anchor(object, address, false, &offset);
    if (!anchor)
        return NULL;
    AUTO_FREE struct buf text = {0};
    if (object->kind == OBJECT_MODULE) {
        add_module_name(&text, object->name);
        buf_putc(&text, ':');
    }
    buf_printf(&text, "%s+%" PRIu64, anchor, offset);
    return intern(text.data);
}

/* A line is "ADDRESS KIND NAME", and in a module goes on with "\t[MODULE]". */
bool kernel_name_is_ours(struct object *object, struct buf *list, const char *name)
{
    enum { LONGEST_LIST = 256 << 20 };
    if (object->kind != OBJECT_MODULE || !*name)
        return true;
    if (!list->data)
        error_free(file_read("/proc/kallsyms", LONGEST_LIST, list));
    AUTO_FREE struct buf ending = {0};
    buf_puts(&ending, "\t[");
    add_module_name(&ending, object->name);
    buf_putc(&ending, ']');
    const char *at = buf_text(list);
    size_t length = strlen(name);
    while (*at && (at = strstr(at + 1, name)) && (at[-1] != ' ' || !strchr("\t\n", at[length])))
        continue;
    return !at || !*at || text_starts_with(at + length, ending.data);
}
