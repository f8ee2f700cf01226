#include "probe/values/numbered.h"

#include <errno.h>
#include <inttypes.h>

#include "base/intern.h"
#include "probe/sites/stack_check.h"
#include "symbols/elf/markers.h"

enum { MARKER_ARGUMENTS_MAX = 32, CALL_ARGUMENTS_MAX = 64 };

/* Where integers and pointers are passed. */
struct convention {
    size_t count;
    uint8_t registers[16];
    bool goes_on_stack;
};

static const struct convention *convention_at(const struct code_place *place, const char *symbol)
{
    static const struct convention x86_64 = {6, {5, 4, 1, 2, 8, 9}, true},
                                   x86_64_go = {9, {0, 3, 2, 5, 4, 8, 9, 10, 11}, false},
                                   aarch64 = {8, {0, 1, 2, 3, 4, 5, 6, 7}, true},
                                   aarch64_go = {
                                       16,
                                       {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
                                       false};
    bool is_go = strchr(symbol, '.') && object_is_go(place->reader->object);
    if (place->reader->arch == ARCH_X86_64)
        return is_go ? &x86_64_go : &x86_64;
    return is_go ? &aarch64_go : &aarch64;
}

static const char *symbol_at(const struct code_place *place)
{
    struct symbol symbol;
    return object_symbol_at(place->reader->object, (elf_addr){place->address}, &symbol)
               ? symbol.linkage_name
               : "";
}

static const struct term *passed(const struct code_place *place, uint64_t index)
{
    struct arena *arena = &place->reader->arena;
    const struct register_set *arch = place->reader->registers;
    const char *symbol = symbol_at(place);
    const struct convention *convention = convention_at(place, symbol);
    if (strstr(symbol, ".isra.") || strstr(symbol, ".constprop.") || strstr(symbol, ".part.") ||
        strstr(symbol, ".cold"))
        return term_missing(arena, "not known in a clone of the function");
    if (index < convention->count)
        return term_leaf(arena, TERM_REGISTER, convention->registers[index]);
    if (!convention->goes_on_stack || index >= CALL_ARGUMENTS_MAX)
        return term_missing(arena, "past the arguments that can be found");
    return term_load(arena,
                     term_with(arena, TERM_ADD,
                               term_leaf(arena, TERM_REGISTER, arch->stack_pointer),
                               arch->entry_frame_size + 8 * (index - convention->count)),
                     8, false);
}

/* Blanks part the arguments, but not those within aarch64's [sp, 8]. */
static void split_arguments(const struct marker *marker, string_vec *out)
{
    for (const char *at = marker->arguments;
         *(at += strspn(at, " ")) && out->count < MARKER_ARGUMENTS_MAX;) {
        size_t length = strcspn(at, " [");
        if (at[length] == '[')
            length += strcspn(at + length, "]");
        length += strcspn(at + length, " ");
        vec_push(out, intern_n(at, length));
        at += length;
    }
}

/* SIZE@OPERAND, where a minus makes the size signed, and an f after it floating. The first markers
 * had no sizes. */
static struct raw_operand marker_argument(const struct code_place *place, const char *text)
{
    struct arena *arena = &place->reader->arena;
    char *end;
    long size = strtol(text, &end, 10);
    bool is_float = *end == 'f';
    if (end[is_float] == '@') {
        text = end + is_float + 1;
    } else {
        size = 8;
        is_float = false;
    }
    if (size < -8 || size > 8 || __builtin_popcountl(labs(size)) != 1 ||
        (is_float && labs(size) < 4))
        return (struct raw_operand){.term = term_missing(arena, "of a size that cannot be read")};
    struct value_type type = {is_float ? VALUE_FLOAT : VALUE_INTEGER, .size = labs(size),
                              .is_signed = size < 0 && !is_float, .is_cast = true};
    type.name = is_float ? (type.size == 4 ? "float" : "double")
                         : intern_printf("%c%d", type.is_signed ? 's' : 'u', 8 * type.size);
    const struct term *value = assembly_operand(place, text, type.size);
    if (type.size < 8)
        value = term_with(arena, type.is_signed ? TERM_SIGN_EXTEND : TERM_ZERO_EXTEND, value,
                          8 * (uint64_t)type.size);
    return (struct raw_operand){.term = value, .type = type};
}

size_t numbered_count(const struct code_place *place)
{
    AUTO_FREE string_vec arguments = {0};
    if (place->marker)
        split_arguments(place->marker, &arguments);
    return place->is_called ? convention_at(place, symbol_at(place))->count : arguments.count;
}

struct error *numbered_argument(const struct code_place *place, uint64_t number,
                                struct raw_operand *out)
{
    AUTO_FREE string_vec arguments = {0};
    if (place->marker)
        split_arguments(place->marker, &arguments);
    if (place->is_called || number <= arguments.count) {
        *out = place->is_called ? (struct raw_operand){.term = passed(place, number - 1)}
                                : marker_argument(place, arguments.items[number - 1]);
        return NULL;
    }
    struct error *error =
        place->marker
            ? error_new("%s has %zu argument%s; -V lists them", place->marker->name,
                        arguments.count, arguments.count == 1 ? "" : "s")
            : error_new("$arg%" PRIu64 " is known only at a marker, and at the entry of a function "
                        "that is not inlined; %s",
                        number,
                        place->is_entry && place->host && !place->host->is_optimized
                            ? "variables are read after that, so name only one kind"
                            : "name the variable instead");
    error->code = ENOENT;
    return error;
}
