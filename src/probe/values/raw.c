/* Arguments in the kernel's own fetch syntax, such as +8(%sp) and @symbol. */
#include <ctype.h>
#include <errno.h>

#include "base/nearest.h"
#include "base/text.h"
#include "code/values/variables.h"

static bool parse_signed(const char *text, const char **end, uint64_t *out)
{
    char *stop;
    errno = 0;
    *out = strtoull(text, &stop, 0);
    *end = stop;
    return stop != text && !errno;
}

static struct error *parse_register(const struct reading *reading, const char *name,
                                    const struct term **out)
{
    const struct register_set *arch = reading->finder->arch;
    unsigned number;
    if (register_find(arch, name, &number)) {
        *out = term_leaf(reading->arena, TERM_REGISTER, number);
        return NULL;
    }
    return error_new("there is no register %%%s; write one like %%%s or %%%s", name,
                     arch->registers[0].name, arch->registers[arch->stack_pointer].name);
}

/* What follows '@': an address, or a symbol with an optional offset. */
static struct error *parse_address(const struct reading *reading, const char *text,
                                   const struct term **out)
{
    const char *end = text + strcspn(text, "+-");
    uint64_t number = 0;
    char *name = arena_strndup(reading->arena, text, end - text);
    if ((*end && !parse_signed(end, &end, &number)) || *end)
        return error_usage("write an address as @SYMBOL, @SYMBOL+8 or @0x1000");
    uint64_t absolute;
    elf_addr address;
    if (text_to_u64(name, &absolute))
        *out = term_leaf(reading->arena, TERM_CONSTANT, absolute);
    else if (!*name && object_offset_to_elf(reading->finder->object, (file_off){0}, &address))
        *out = term_leaf(reading->arena, TERM_IMAGE, address.v);
    else if (!(*out = symbol_address(reading, name)))
        return error_new("%s has no symbol '%s'", reading->finder->object->name, name);
    *out = term_with(reading->arena, TERM_ADD, *out, number);
    return NULL;
}

static struct error *parse_word(const struct reading *reading, const char *word,
                                const struct term **out, bool *is_address)
{
    const struct term *stack =
        term_leaf(reading->arena, TERM_REGISTER, reading->finder->arch->stack_pointer);
    bool is_kernel = object_is_kernel(reading->finder->object);
    uint64_t number;
    if (!strcmp(word, "$stack")) {
        *out = stack;
    } else if (text_starts_with(word, "$stack") && text_to_u64(word + strlen("$stack"), &number)) {
        *out = term_with(reading->arena, TERM_ADD, stack, 8 * number);
        *is_address = true;
    } else if (!strcmp(word, "$retval") && reading->spot->kind != SITE_PLAIN) {
        *out = result_term(reading);
    } else if (is_kernel && text_starts_with(word, "$arg") &&
               text_to_u64(word + strlen("$arg"), &number) && number) {
        struct symbol symbol;
        elf_addr address = {reading->spot->address};
        if (object_symbol_at(reading->finder->object, address, &symbol) &&
            symbol.range.start.v != address.v)
            return error_new("%s is known only at the entry of a function that is not inlined; "
                             "name the variable instead",
                             word);
        *out = term_special(reading->arena, word);
    } else {
        struct nearest nearest = {.wanted = word};
        static const char *const words[] = {"$vars", "$params", "$retval", "$stack", "$comm"};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (strcmp(words[i], word) != 0)
                nearest_offer(&nearest, words[i]);
        return nearest_advise(
            &nearest, error_usage("%s cannot be used here", word),
            "there are $vars, $params, $retval, $stack, $stackN, $comm and, in the kernel, $argN");
    }
    return NULL;
}

/* A place: either a value, or the address of one. */
struct place {
    const struct term *term;
    bool is_address, is_user;
};

static const struct term *value_at(const struct reading *reading, struct place place, unsigned size)
{
    return place.is_address ? term_load(reading->arena, place.term, size, place.is_user)
                            : place.term;
}

static struct error *parse_place(const struct reading *reading, const char *text, unsigned depth,
                                 struct place *out)
{
    const char *end;
    uint64_t number;
    *out = (struct place){.is_address = *text == '@'};
    if (*text == '%')
        return parse_register(reading, text + 1, &out->term);
    if (*text == '@')
        return parse_address(reading, text + 1, &out->term);
    if (*text == '$')
        return parse_word(reading, text, &out->term, &out->is_address);
    if (*text == '\\' && parse_signed(text + 1, &end, &number) && !*end) {
        out->term = term_leaf(reading->arena, TERM_CONSTANT, number);
        return NULL;
    }
    bool is_signed = *text == '+' || *text == '-', is_user = is_signed && text[1] == 'u';
    if (!is_signed || !isdigit((unsigned char)text[1 + is_user]) ||
        !parse_signed(text + 1 + is_user, &end, &number) || *end != '(' ||
        !text_ends_with(end, ")"))
        return error_usage(
            "this is not the kernel's fetch syntax; write it like %%REG, +8(%%REG) or @SYMBOL");
    if (depth == FETCH_MAX_DEPTH)
        return error_usage("more than %d pointers are followed", FETCH_MAX_DEPTH);
    struct place inner;
    struct error *error = parse_place(
        reading, arena_strndup(reading->arena, end + 1, strlen(end) - 2), depth + 1, &inner);
    if (!error)
        *out = (struct place){term_with(reading->arena, TERM_ADD, value_at(reading, inner, 8),
                                        *text == '-' ? -number : number),
                              true, is_user && object_is_kernel(reading->finder->object)};
    return error;
}

struct error *raw_fetch(const struct reading *reading, const char *text,
                        const struct probe_argument *argument, struct fetch *out)
{
    const char *cast = argument->type;
    *out = (struct fetch){.type = {.name = cast ? arena_strdup(reading->arena, cast) : "x64",
                                   .size = 8,
                                   .is_hex = true}};
    if (!strcmp(argument->expression, "$comm")) {
        if (cast && strcmp(cast, "string") != 0)
            return probe_error_at(error_usage("$comm is a string; leave the type out"), text,
                                  argument->span);
        *out = (struct fetch){.type = {.kind = VALUE_STRING, .name = "string", .size = 8},
                              .read_count = 1,
                              .is_plain = true};
        out->reads[0] =
            (struct fetch_read){.base = BASE_SPECIAL, .special = "$comm", .is_string = true};
        return NULL;
    }
    struct place place;
    struct error *error = parse_place(reading, argument->expression, 0, &place);
    if (error)
        return probe_error_at(error, text, argument->variable_span);
    if (reading->spot->kind == SITE_TAIL_CALL && strstr(argument->expression, "$retval")) {
        out->missing = "not known at a tail call";
    } else if (cast && text_ends_with(cast, "string")) {
        access_fetch_string(reading, place.term, place.is_user ? "ustring" : cast, out);
    } else {
        out->type.size = cast && cast[1] ? strtoul(cast + 1, NULL, 10) / 8 : 8;
        access_fetch_number(reading, value_at(reading, place, out->type.size), cast, out);
    }
    return NULL;
}
