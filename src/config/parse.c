#include "config/parse.h"

#include "base/intern.h"
#include "base/nearest.h"
#include "config/ini.h"
#include "theme/colour.h"

enum section_kind {
    IN_NOTHING,
    IN_SKIPPED,
    IN_COLOURS,
    IN_OPTIONS,
    IN_COMMAND,
    IN_SOURCE,
    IN_KEYS
};

static const struct section {
    const char *name;
    enum section_kind kind;
} sections[] = {
    {"colors", IN_COLOURS}, {"colours", IN_COLOURS}, {"options", IN_OPTIONS},
    {"source", IN_SOURCE},  {"keys", IN_KEYS},       {"top", IN_COMMAND},
    {"record", IN_COMMAND}, {"report", IN_COMMAND},  {"annotate", IN_COMMAND},
    {"diff", IN_COMMAND},   {"probe", IN_COMMAND},
};

struct config_parser {
    struct config *config;
    enum config_dialect dialect;
    struct config_place place;
    struct section section;
    bool is_set[SET_COUNT]; /* by this file, and so not to be undone by its "theme =" */
};

static const char *with_separator(char *name, char separator)
{
    for (char *at = name; *at; at++)
        if (strchr("-_ ", *at))
            *at = separator;
    return name;
}

static struct error *find_section(const struct config_parser *parser, const char *name,
                                  struct section *out)
{
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (parser->dialect != DIALECT_HOTLINE && sections[i].kind != IN_COLOURS)
            continue;
        if (!strcmp(name, sections[i].name)) {
            *out = sections[i];
            return NULL;
        }
        nearest_offer(&nearest, sections[i].name);
    }
    *out = (struct section){.kind = IN_SKIPPED};
    if (parser->dialect == DIALECT_PERF)
        return NULL;
    return nearest_advise(&nearest,
                          error_new("unknown section [%s], whose lines are skipped", name),
                          parser->dialect == DIALECT_THEME
                              ? "a theme has only [colors]"
                              : "use [colors], [options], [source], [keys] or a subcommand's name");
}

static struct error *set_colour(struct config_parser *parser, const char *name, const char *value)
{
    struct nearest nearest = {.wanted = name};
    for (enum colour_set set = 0; set < SET_COUNT; set++) {
        if (!strcmp(name, colour_set_name(set))) {
            struct error *error = style_parse(value, &parser->config->theme.styles[set]);
            parser->is_set[set] |= !error;
            return error;
        }
        nearest_offer(&nearest, colour_set_name(set));
    }
    return nearest_advise(&nearest, error_new("unknown colour set '%s'", name),
                          "`hotline config` lists them");
}

static struct error *set_theme(struct config_parser *parser, const char *name)
{
    struct theme before = parser->config->theme;
    struct error *error = config_apply_theme(parser->config, name);
    for (enum colour_set set = 0; set < SET_COUNT; set++)
        if (parser->is_set[set])
            parser->config->theme.styles[set] = before.styles[set];
    return error;
}

static void add_option(struct config_parser *parser, const char *command, const char *name,
                       const char *value)
{
    __auto_type options = &parser->config->options;
    struct config_option option = {command ? intern(command) : NULL,
                                   intern(name + strspn(name, "-")),
                                   value ? ini_unquote(value) : intern("true"), parser->place};
    size_t at = options->count;
    vec_push(options, option);
    for (; !command && at > 0 && options->items[at - 1].command; at--)
        options->items[at] = options->items[at - 1];
    options->items[at] = option;
}

static struct error *add_directory(struct config_parser *parser, const char *name,
                                   const char *value)
{
    if (strcmp(name, "directory") != 0)
        return error_new("unknown setting '%s' in [source]; write directory = PATH", name);
    const char *path = ini_unquote(value);
    if (!*path)
        return error_new("no directory is given; write directory = PATH");
    vec_push(&parser->config->source_directories, config_expand_home(path));
    return NULL;
}

static struct error *add_binding(struct config_parser *parser, const char *action, const char *keys)
{
    if (!keys)
        return error_new("no key is given for '%s'; write ACTION = KEY, KEY", action);
    struct config_binding binding = {.action = intern(action), .place = parser->place};
    ini_split(keys, &binding.keys);
    vec_each (old, &parser->config->bindings) {
        if (old->action == binding.action) {
            vec_free(&old->keys);
            *old = binding;
            return NULL;
        }
    }
    vec_push(&parser->config->bindings, binding);
    return NULL;
}

static struct error *apply_setting(struct config_parser *parser, char *name, const char *value)
{
    struct section section = parser->section;
    char *dot = strchr(name, '.');
    if (dot) { /* SECTION.NAME, as `perf config` prints it */
        *dot = '\0';
        struct error *error = find_section(parser, name, &section);
        if (error)
            return error;
        name = dot + 1;
    }
    const char *text = value ? value : "";
    bool may_choose_theme = section.kind == IN_COLOURS || section.kind == IN_OPTIONS;
    if (may_choose_theme && parser->dialect == DIALECT_HOTLINE && !strcmp(name, "theme"))
        return set_theme(parser, ini_unquote(text));

    switch (section.kind) {
    case IN_COLOURS:
        return set_colour(parser, with_separator(name, '_'), text);
    case IN_OPTIONS:
    case IN_COMMAND:
        add_option(parser, section.kind == IN_COMMAND ? section.name : NULL,
                   with_separator(name, '-'), value);
        return NULL;
    case IN_SOURCE:
        return add_directory(parser, name, text);
    case IN_KEYS:
        return add_binding(parser, with_separator(name, '-'), value);
    case IN_NOTHING:
        return error_new("'%s' is in no section; put it under one, such as [options]", name);
    default:
        return NULL;
    }
}

static struct error *apply_line(struct config_parser *parser, struct ini_line line)
{
    if (line.kind == INI_SECTION)
        return find_section(parser, line.name, &parser->section);
    if (line.kind == INI_SETTING)
        return apply_setting(parser, line.name, line.value);

    bool is_header = line.name[0] == '[';
    if (is_header)
        parser->section.kind = IN_SKIPPED;
    if (parser->section.kind == IN_SKIPPED && (parser->dialect == DIALECT_PERF || !is_header))
        return NULL;
    return error_new("cannot read '%.60s'; write %s", line.name,
                     is_header ? "[SECTION] on a line of its own" : "NAME = VALUE");
}

void config_parse(struct config *config, const char *file, const char *text, size_t size,
                  enum config_dialect dialect)
{
    static const enum section_kind first[] = {
        [DIALECT_HOTLINE] = IN_NOTHING, [DIALECT_THEME] = IN_COLOURS, [DIALECT_PERF] = IN_SKIPPED};
    struct config_parser parser = {
        config, dialect, {intern(file), 0}, {.kind = first[dialect]}, {0}};
    struct ini ini;
    ini_open(&ini, text, size);
    for (struct ini_line line; (line = ini_next(&ini)).kind != INI_END;) {
        parser.place.line = line.number;
        struct error *error = apply_line(&parser, line);
        if (error)
            config_add_mistake(config, parser.place, error);
    }
    ini_close(&ini);
}
