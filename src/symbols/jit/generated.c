#include "symbols/jit/generated.h"

#include "base/text.h"
#include "symbols/jit/jit_dump.h"
#include "symbols/jit/jit_map.h"
#include "symbols/object_private.h"

void generated_use_dump(struct object *object, const char *path, bool shares_clock)
{
    struct object_private *inside = object_inside(object);
    struct jit_dump_options options = {inside->root, intern(path), inside->key.is_live,
                                       shares_clock};
    if (!inside->dump)
        inside->dump = jit_dump_open(&options);
}

struct jit_dump *object_jit_dump(struct object *object)
{
    return object_inside(object)->dump;
}

/* Where ":NUMBER" starts, if the text before `end` ends so; else NULL. */
static const char *number_before(const char *text, const char *end)
{
    const char *at = end;
    while (at > text && at[-1] >= '0' && at[-1] <= '9')
        at--;
    return at < end && at > text && at[-1] == ':' ? at - 1 : NULL;
}

bool generated_name_has_place(const char *name, struct frame *out)
{
    size_t length = strlen(name);
    const char *end = number_before(
        name, name + length - (text_ends_with(name, ")") || text_ends_with(name, "]")));
    if (!end)
        return false;
    end = number_before(name, end) ?: end; /* the last was a column */
    /* Only a whole path may have spaces. */
    const char *url = strstr(name, "file://"), *whole = strstr(name, " /"), *start = end;
    while (start > name && !strchr(" ([", start[-1]))
        start--;
    start = url ? url + strlen("file://") : whole ? whole + 1 : start;
    unsigned long line = strtoul(end + 1, NULL, 10);
    if (start >= end || !line || line > UINT32_MAX || !memchr(start, '.', (size_t)(end - start)))
        return false;
    *out = (struct frame){.file = intern_n(start, (size_t)(end - start)), .line = (uint32_t)line};
    return true;
}

struct frame generated_frame_at(struct object *object, elf_addr address)
{
    struct jit_dump *dump = object_jit_dump(object);
    struct jit_place place = {0};
    if (!dump || !jit_dump_place_at(dump, address, &place))
        place.name = jit_map_name_at(object_jit_map(object),
                                     dump ? jit_dump_run_address(address).v : address.v);
    if (place.name && *place.name) {
        generated_name_has_place(place.name, &place.first);
        place.here.function =
            function_of_generated_code(object, place.name, place.first.file, place.first.line);
    }
    return place.here;
}

struct object_origins generated_health(struct object *object, note_vec *notes)
{
    struct jit_dump *dump = object_jit_dump(object);
    struct jit_map *map = object_jit_map(object);
    bool has_map = jit_map_is_open(map);
    const char *dump_path = dump ? jit_dump_health(dump, object->name, has_map, notes) : NULL;
    const char *map_path =
        !dump || has_map ? jit_map_health(map, object->name, runtime_advice_on_names(object), notes)
                         : NULL;
    return (struct object_origins){.symbols = dump_path ?: map_path, .lines = dump_path};
}
