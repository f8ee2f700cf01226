#include "cli/options/defaults.h"

#include "base/nearest.h"

/* A general default is right if any subcommand takes it. */
static struct error *check(const struct config_option *entry)
{
    struct nearest nearest = {.wanted = entry->name};
    struct error *error = NULL;
    for (const struct command *const *each = commands; *each; each++) {
        const struct option_group *groups = (*each)->groups;
        if (entry->command && strcmp(entry->command, (*each)->name))
            continue;
        for (const struct option_group *group = groups; group->table; group++)
            for (const struct option *option = group->table->options; option->name; option++)
                if (option->type != OPTION_ABSENT)
                    nearest_offer(&nearest, option->name);
        AUTO_FREE void *scratch = xcalloc(1, (*each)->settings_size);
        bool is_known = options_have(groups, scratch, entry->name);
        if (is_known) {
            error_free(error);
            error = options_set(groups, scratch, entry->name, entry->value);
        }
        options_free(groups, scratch);
        if (is_known && !error)
            return NULL;
    }
    return error ? error
                 : nearest_advise(&nearest, error_new("there is no option '%s'", entry->name),
                                  "use a long option of --help, without its dashes");
}

void defaults_apply(struct config *config, const struct command *command, void *settings)
{
    vec_each (entry, &config->options) {
        struct error *mistake = check(entry);
        if (mistake)
            config_add_mistake(config, entry->place, mistake);
        else if (!entry->command || !strcmp(entry->command, command->name))
            error_free(options_set(command->groups, settings, entry->name, entry->value));
    }
}
