#include "cli/options/options.h"

#include "base/intern.h"
#include "base/nearest.h"
#include "base/text.h"
#include "capture/labels.h"
#include "config/config.h"

enum { WIDEST_RANGE = 1 << 16 };

struct match {
    const struct option *option;
    void *field;
    bool is_negated;
};

struct option_parser {
    const struct option_group *groups;
    void *settings;
    char **next;
    VEC(void *) lists_given;
};

static bool is_flag(const struct option *option)
{
    return option->type == OPTION_FLAG || option->type == OPTION_NEGATED;
}

static bool is_of_labels(const struct option *option)
{
    return option->type == OPTION_NUMBER_LABELS || option->type == OPTION_TEXT_LABELS;
}

static bool is_list(const struct option *option)
{
    return option->type == OPTION_STRINGS || option->type == OPTION_LIST || is_of_labels(option);
}

static struct match find(const struct option_group *groups, void *settings, const char *name,
                         char letter)
{
    for (; groups->table; groups++)
        for (const struct option *option = groups->table->options; option->name; option++)
            if (name ? !strcmp(option->name, name) : option->letter == letter)
                return (struct match){option, (char *)settings + groups->offset + option->offset,
                                      false};
    return (struct match){0};
}

/* A flag answers to its opposite too: --no-inline to --inline, and the other way round. */
static struct match find_long(const struct option_group *groups, void *settings, const char *name)
{
    struct match match = find(groups, settings, name, 0);
    if (match.option)
        return match;
    char *opposite = text_starts_with(name, "no-") ? xstrdup(name + 3) : xasprintf("no-%s", name);
    match = find(groups, settings, opposite, 0);
    free(opposite);
    match.is_negated = true;
    return match.option && (is_flag(match.option) || match.option->type == OPTION_ABSENT)
               ? match
               : (struct match){0};
}

static struct error *unknown_option(const struct option_group *groups, const char *name)
{
    struct nearest nearest = {.wanted = name};
    for (; groups->table; groups++)
        for (const struct option *option = groups->table->options; option->name; option++)
            if (option->type != OPTION_ABSENT)
                nearest_offer(&nearest, option->name);
    if (nearest.count)
        return error_usage("there is no option --%s; did you mean --%s?", name, nearest.names[0]);
    return error_usage("there is no option --%s; see --help", name);
}

void options_split(const char *text, string_vec *out)
{
    /* The commas of "map<int, int>" and "add(int, int)" belong to the name. */
    int depth = 0;
    for (const char *start = text;; text++) {
        depth += (*text == '<' || *text == '(') - (depth && (*text == '>' || *text == ')'));
        if (*text && (*text != ',' || depth))
            continue;
        start += strspn(start, " ");
        if (text > start)
            vec_push(out, intern_n(start, (size_t)(text - start)));
        if (!*text)
            return;
        start = text + 1;
    }
}

static bool add_id_range(u32_vec *ids, const char *text)
{
    const char *dash = strchr(text, '-');
    uint64_t first, last;
    if (!text_to_u64(dash ? intern_n(text, (size_t)(dash - text)) : text, &first) ||
        !text_to_u64(dash ? dash + 1 : text, &last) || last > INT32_MAX ||
        last - first > WIDEST_RANGE)
        return false;
    while (first <= last)
        vec_push(ids, label_of_number((int32_t)first++));
    return true;
}

static bool add_labels(u32_vec *values, const char *text, const struct option *option)
{
    enum option_type type = option->type;
    AUTO_FREE string_vec parts = {0};
    if (type == OPTION_TEXT_LABELS && !strchr(option->argument, ','))
        vec_push(&parts, intern(text)); /* its commas are its own */
    else
        options_split(text, &parts);
    bool is_good = parts.count > 0 || type == OPTION_TEXT_LABELS;
    vec_each (part, &parts) {
        if (type == OPTION_TEXT_LABELS)
            vec_push(values, interned_number(*part));
        else
            is_good &= add_id_range(values, *part);
    }
    return is_good;
}

static struct error *refuse(const struct option *option)
{
    char letter[] = {'-', option->letter, ',', ' ', '\0'};
    return error_usage("perf's %s--%s is not offered; %s", option->letter ? letter : "",
                       option->name, option->help);
}

static struct error *store(struct match match, const char *text)
{
    const struct option *option = match.option;
    const char *wanted = NULL;
    uint64_t count;
    double number;
    switch (option->type) {
    case OPTION_FLAG:
    case OPTION_NEGATED:
        *(bool *)match.field = (option->type == OPTION_FLAG) != match.is_negated;
        break;
    case OPTION_STRING:
        *(const char **)match.field = text;
        break;
    case OPTION_STRINGS:
        vec_push((string_vec *)match.field, text);
        break;
    case OPTION_LIST:
        options_split(text, match.field);
        break;
    case OPTION_NUMBER_LABELS:
    case OPTION_TEXT_LABELS:
        wanted = add_labels(match.field, text, option) ? NULL : "numbers such as 1,4-7";
        break;
    case OPTION_COUNT:
        if (text_to_u64(text, &count) && count > 0)
            *(uint64_t *)match.field = count;
        else
            wanted = "a whole number above 0";
        break;
    case OPTION_NUMBER:
        if (text_to_double(text, &number))
            *(double *)match.field = number;
        else
            wanted = "a number such as 0.5";
        break;
    case OPTION_IGNORED:
        break;
    case OPTION_ABSENT:
        return refuse(option);
    case OPTION_CUSTOM: {
        struct error *error = option->parse(match.field, text);
        if (error)
            error->is_usage = true;
        return error;
    }
    }
    return wanted ? error_usage("--%s takes %s, not '%s'", option->name, wanted, text) : NULL;
}

/* A list on the command line replaces the one from the config file. */
static void clear_list_once(struct option_parser *parser, struct match match)
{
    vec_each (given, &parser->lists_given)
        if (*given == match.field)
            return;
    vec_push(&parser->lists_given, match.field);
    if (is_of_labels(match.option))
        ((u32_vec *)match.field)->count = 0;
    else
        ((string_vec *)match.field)->count = 0;
}

static struct error *take(struct option_parser *parser, struct match match, const char *attached)
{
    const struct option *option = match.option;
    if (option->type == OPTION_ABSENT)
        return refuse(option);
    if (!option->argument && attached)
        return error_usage("--%s takes no value; leave out '=%s'", option->name, attached);
    if (option->argument && !attached) {
        const char *word = *parser->next;
        if (word && (option->accepts ? option->accepts(word) : strcmp(word, "--") != 0))
            attached = *parser->next++;
        else if (!option->accepts)
            return error_usage("--%s needs a value, as in --%s %s", option->name, option->name,
                               option->argument);
    }
    if (is_list(option))
        clear_list_once(parser, match);
    return store(match, attached);
}

static struct error *take_long(struct option_parser *parser, const char *word)
{
    const char *equals = strchr(word, '=');
    const char *name = equals ? intern_n(word, (size_t)(equals - word)) : word;
    struct match match = find_long(parser->groups, parser->settings, name);
    return match.option ? take(parser, match, equals ? equals + 1 : NULL)
                        : unknown_option(parser->groups, name);
}

static struct error *take_letters(struct option_parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        struct match match = find(parser->groups, parser->settings, NULL, *letters);
        if (!match.option)
            return error_usage("there is no option -%c; see --help", *letters);
        const struct option *option = match.option;
        bool takes_rest =
            option->argument && letters[1] && (!option->accepts || option->accepts(letters + 1));
        struct error *error = take(parser, match, takes_rest ? letters + 1 : NULL);
        if (error || takes_rest)
            return error;
    }
    return NULL;
}

struct error *options_parse(const struct option_group *groups, void *settings, char **arguments,
                            bool runs_command, struct operands *out)
{
    struct option_parser parser = {.groups = groups, .settings = settings, .next = arguments};
    struct error *error = NULL;
    *out = (struct operands){0};
    while (!error && *parser.next && !out->command && !out->wants_help) {
        const char *word = *parser.next++;
        if (!strcmp(word, "--"))
            out->command = parser.next;
        else if (!strcmp(word, "--help") || !strcmp(word, "-h"))
            out->wants_help = true;
        else if (text_starts_with(word, "--"))
            error = take_long(&parser, word + 2);
        else if (word[0] == '-' && word[1])
            error = take_letters(&parser, word + 1);
        else if (runs_command)
            out->command = parser.next - 1;
        else
            vec_push(&out->words, word);
    }
    if (out->command && !*out->command)
        out->command = NULL;
    vec_free(&parser.lists_given);
    return error;
}

bool options_have(const struct option_group *groups, void *settings, const char *name)
{
    return find_long(groups, settings, name).option != NULL;
}

struct error *options_set(const struct option_group *groups, void *settings, const char *name,
                          const char *value)
{
    struct match match = find_long(groups, settings, name);
    if (!match.option)
        return unknown_option(groups, name);
    if (match.option->argument || match.option->type == OPTION_ABSENT)
        return store(match, value);
    bool is_on;
    if (!config_parse_bool(value, &is_on))
        return error_usage("%s is true or false, not '%s'", name, value);
    match.is_negated ^= !is_on;
    if (is_on || is_flag(match.option))
        return store(match, NULL);
    AUTO_FREE char *opposite = xasprintf("no-%s", name);
    match = find(groups, settings, opposite, 0);
    return match.option ? store(match, NULL) : NULL;
}

void options_free(const struct option_group *groups, void *settings)
{
    for (; groups->table; groups++) {
        for (const struct option *option = groups->table->options; option->name; option++) {
            void *field = (char *)settings + groups->offset + option->offset;
            if (is_of_labels(option))
                vec_free((u32_vec *)field);
            else if (is_list(option))
                vec_free((string_vec *)field);
        }
    }
}

bool options_is_hidden(const struct option_group *groups, const struct option *option, char *letter)
{
    const struct option *by_name = NULL, *by_letter = NULL;
    for (; groups->table; groups++) {
        for (const struct option *each = groups->table->options; each->name; each++) {
            if (!by_name && !strcmp(each->name, option->name))
                by_name = each;
            if (!by_letter && each->letter == option->letter)
                by_letter = each;
        }
    }
    *letter = by_letter == option ? option->letter : '\0';
    return !option->help || option->type == OPTION_ABSENT || by_name != option;
}
