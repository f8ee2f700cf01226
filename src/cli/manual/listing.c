#include <ctype.h>

#include "base/intern.h"
#include "browser/actions.h"
#include "capture/events/generic_events.h"
#include "cli/manual/manual.h"
#include "config/config.h"
#include "export/export.h"

static void add_word(struct buf *words, const char *word, size_t length)
{
    if (words->length)
        buf_putc(words, ' ');
    buf_add(words, word, length);
}

static void add_choices(struct buf *words, const char *argument)
{
    if (!strcmp(argument, "EVENT")) {
        AUTO_FREE string_vec events = {0};
        generic_events_list(&events);
        vec_each (event, &events)
            add_word(words, *event, strlen(*event));
    } else if (!strcmp(argument, "FORMAT")) {
        for (enum format format = FORMAT_TEXT; format <= FORMAT_SVG; format++)
            add_word(words, format_name(format), strlen(format_name(format)));
    } else if (!strcmp(argument, "WHEN")) {
        buf_puts(words, "auto always never");
    } else if (!strcmp(argument, "KEY,...")) {
        for (unsigned field = 1; field <= FIELD_PERIOD; field <<= 1)
            add_word(words, field_name(field), strlen(field_name(field)));
    } else if (!strcmp(argument, "MODE")) {
        buf_puts(words, "graph flat fractal folded none");
    } else if (!strcmp(argument, "NAME|FILE")) {
        for (size_t i = 0; i < theme_builtin_count(); i++)
            add_word(words, theme_builtin_name(i), strlen(theme_builtin_name(i)));
    } else {
        /* Lower case stands for itself, as in "fp|dwarf[,BYTES]|lbr". */
        for (const char *at = argument; *at; at += *at == '|') {
            if (islower((unsigned char)*at))
                add_word(words, at, strcspn(at, "|["));
            at += strcspn(at, "|");
        }
    }
}

static bool names_file(const char *argument)
{
    static const char *const placeholders[] = {"FILE", "ELF", "VMLINUX", "MODULE", "PATH"};
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (strstr(argument, placeholders[i]))
            return true;
    return false;
}

static void classify(struct listed_option *listed)
{
    const char *argument = listed->option->argument;
    if (!argument || listed->option->accepts)
        return;
    AUTO_FREE struct buf words = {0};
    add_choices(&words, argument);
    listed->choices = intern(buf_text(&words));
    enum completion_kind choice = names_file(argument) ? ARGUMENT_CHOICE_OR_FILE : ARGUMENT_CHOICE;
    listed->kind = words.length               ? choice
                   : names_file(argument)     ? ARGUMENT_FILE
                   : !strcmp(argument, "DIR") ? ARGUMENT_FOLDER
                   : strstr(argument, "PID")  ? ARGUMENT_PROCESS
                                              : ARGUMENT_FREE;
}

listed_option_vec manual_list_options(const struct command *command)
{
    listed_option_vec options = {0};
    for (const struct option_group *group = command->groups; group->table; group++) {
        for (const struct option *option = group->table->options; option->name; option++) {
            struct listed_option listed = {.option = option, .table = group->table};
            if (!options_is_hidden(command->groups, option, &listed.letter))
                classify(vec_push(&options, listed));
        }
    }
    return options;
}

listed_key_vec manual_list_keys(void)
{
#define AS_KEY(id, name, scopes, keys, help, ...) {scopes, {NULL, keys, name, help}},
    static const struct {
        unsigned scopes;
        struct listed_key key;
    } actions[] = {ACTIONS(AS_KEY)};
    static const struct {
        unsigned scope;
        const char *title;
    } places[] = {{IN_ALL, "Everywhere"},        {IN_PROFILE, "Functions, Lines, Tree and Flame"},
                  {IN_ANNOTATION, "Annotation"}, {IN_PICKER, "Probe picker"},
                  {IN_PROBES, "Probes"},         {IN_PROCESSES, "The list of processes"}};
    listed_key_vec keys = {0};
    for (size_t place = 0; place < COUNT_OF(places); place++)
        for (size_t i = 0; i < COUNT_OF(actions); i++)
            if (actions[i].scopes & places[place].scope)
                vec_push(&keys, actions[i].key)->place = places[place].title;
    return keys;
}
