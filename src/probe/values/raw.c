/* Arguments in the kernel's own fetch syntax, such as +8(%sp) and @symbol. */
#include <ctype.h>
#include <errno.h>

#include "base/intern.h"
#include "base/nearest.h"
#include "base/text.h"
#include "code/values/results.h"
#include "probe/values/fetch.h"
#include "probe/values/numbered.h"
#include "probe/values/operand.h"

static bool parse_signed(const char *text, const char **end, uint64_t *out)
{
    char *stop;
    errno = 0;
    *out = strtoull(text, &stop, 0);
    *end = stop;
    return stop != text && !errno;
}

static struct error *parse_register(const struct code_place *place, const char *name,
                                    const struct term **out)
{
    const struct register_set *arch = place->reader->registers;
    unsigned number;
    if (register_find(arch, name, &number)) {
        *out = number == arch->program_counter && object_is_kernel(place->reader->object)
                   ? term_special(&place->reader->arena,
                                  intern_printf("%%%s", arch->registers[number].name))
                   : term_leaf(&place->reader->arena, TERM_REGISTER, number);
        return NULL;
    }
    return error_new("there is no register %%%s; write one like %%%s or %%%s", name,
                     arch->registers[0].name, arch->registers[arch->stack_pointer].name);
}

/* What follows '@': an address, or a symbol with an optional offset. */
static struct error *parse_address(const struct code_place *place, const char *text,
                                   const struct term **out)
{
    const char *end = text + strcspn(text, "+-");
    uint64_t number = 0;
    char *name = arena_strndup(&place->reader->arena, text, end - text);
    if ((*end && !parse_signed(end, &end, &number)) || *end)
        return error_usage("write an address as @SYMBOL, @SYMBOL+8 or @0x1000");
    uint64_t absolute;
    elf_addr address;
    if (text_to_u64(name, &absolute))
        *out = term_leaf(&place->reader->arena, TERM_CONSTANT, absolute);
    else if (!*name && object_offset_to_elf(place->reader->object, (file_off){0}, &address))
        *out = term_leaf(&place->reader->arena, TERM_IMAGE, address.v);
    else if (!(*out = symbol_address(place, name)))
        return error_new("%s has no symbol '%s'", place->reader->object->name, name);
    *out = term_with(&place->reader->arena, TERM_ADD, *out, number);
    return NULL;
}

static struct error *parse_word(const struct code_place *place, const char *word,
                                struct raw_operand *out)
{
    const struct term *stack =
        term_leaf(&place->reader->arena, TERM_REGISTER, place->reader->registers->stack_pointer);
    bool is_kernel = object_is_kernel(place->reader->object);
    uint64_t number;
    if (!strcmp(word, "$stack")) {
        out->term = stack;
    } else if (text_starts_with(word, "$stack") && text_to_u64(word + strlen("$stack"), &number)) {
        out->term = term_with(&place->reader->arena, TERM_ADD, stack, 8 * number);
        out->is_address = true;
    } else if (!strcmp(word, "$retval") && place->kind != PLACE_PLAIN) {
        out->term = place->kind == PLACE_TAIL_CALL
                        ? term_missing(&place->reader->arena, "not known at a tail call")
                        : result_register(place);
    } else if (text_starts_with(word, "$arg") && text_to_u64(word + strlen("$arg"), &number) &&
               number) {
        if (!is_kernel)
            return numbered_argument(place, number, out);
        struct symbol symbol;
        elf_addr address = {place->address};
        if (object_symbol_at(place->reader->object, address, &symbol) &&
            symbol.range.start.v != address.v)
            return error_new("%s is known only at the entry of a function that is not inlined; "
                             "name the variable instead",
                             word);
        out->term = term_special(&place->reader->arena, word);
    } else {
        struct nearest nearest = {.wanted = word};
        static const char *const words[] = {"$vars", "$params", "$retval", "$stack", "$comm"};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (strcmp(words[i], word) != 0)
                nearest_offer(&nearest, words[i]);
        return nearest_advise(
            &nearest, error_usage("%s cannot be used here", word),
            "there are $vars, $params, $retval, $stack, $stackN, $comm, and $argN from $arg1 on");
    }
    return NULL;
}

const struct term *raw_value(const struct code_place *place, struct raw_operand operand,
                             unsigned size)
{
    return operand.is_address
               ? term_load(&place->reader->arena, operand.term, size, operand.is_user)
               : operand.term;
}

static struct error *parse_operand(const struct code_place *place, const char *text, unsigned depth,
                                   struct raw_operand *out)
{
    const char *end;
    uint64_t number;
    *out = (struct raw_operand){.is_address = *text == '@'};
    if (*text == '%')
        return parse_register(place, text + 1, &out->term);
    if (*text == '@')
        return parse_address(place, text + 1, &out->term);
    if (*text == '$')
        return parse_word(place, text, out);
    if (*text == '\\' && parse_signed(text + 1, &end, &number) && !*end) {
        out->term = term_leaf(&place->reader->arena, TERM_CONSTANT, number);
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
    struct raw_operand inner;
    struct error *error = parse_operand(
        place, arena_strndup(&place->reader->arena, end + 1, strlen(end) - 2), depth + 1, &inner);
    if (!error)
        *out = (struct raw_operand){
            term_with(&place->reader->arena, TERM_ADD, raw_value(place, inner, 8),
                      *text == '-' ? -number : number),
            .is_address = true, .is_user = is_user && object_is_kernel(place->reader->object)};
    return error;
}

struct error *raw_parse(const struct code_place *place, const char *text, struct raw_operand *out)
{
    return parse_operand(place, text, 0, out);
}
