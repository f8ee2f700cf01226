#include "config/config.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/nearest.h"
#include "base/text.h"
#include "config/parse.h"

enum { LARGEST_FILE = 1 << 20, MOST_MISTAKES = 50 };

static const char *joined(const char *start, const char *middle, const char *end)
{
    AUTO_FREE char *text = xasprintf("%s%s%s", start, middle, end);
    return intern(text);
}

const char *config_expand_home(const char *path)
{
    const char *home = getenv("HOME");
    bool is_in_home = path[0] == '~' && (path[1] == '/' || !path[1]);
    return is_in_home && home && *home ? joined(home, path + 1, "") : intern(path);
}

const char *config_path(const char *name)
{
    const char *folder = getenv("XDG_CONFIG_HOME");
    return joined(folder && *folder ? folder : config_expand_home("~/.config"), "/hotline/", name);
}

static struct error *read_into(struct config *config, const char *path, enum config_dialect dialect)
{
    AUTO_FREE struct buf text = {0};
    struct error *error = file_read(path, LARGEST_FILE, &text);
    if (!error)
        config_parse(config, path, buf_text(&text), text.length, dialect);
    return error;
}

static void read_if_present(struct config *config, const char *path, enum config_dialect dialect)
{
    if (access(path, F_OK) != 0)
        return;
    struct error *error = read_into(config, path, dialect);
    if (error) {
        vec_push(&config->mistakes, joined(error->message, "; its settings are not used", ""));
        error_free(error);
    }
}

void config_load(struct config *config)
{
    *config = (struct config){.theme = theme_builtin(0)};
    read_if_present(config, config_expand_home("~/.perfconfig"), DIALECT_PERF);
    read_if_present(config, config_path("config"), DIALECT_HOTLINE);
}

static struct error *no_such_theme(const char *name)
{
    struct nearest nearest = {.wanted = name};
    AUTO_FREE struct buf choices = {0};
    buf_puts(&choices, "give a file, or one of");
    for (size_t i = 0; i < theme_builtin_count(); i++) {
        nearest_offer(&nearest, theme_builtin_name(i));
        buf_printf(&choices, "%s %s", i ? "," : "", theme_builtin_name(i));
    }
    return nearest_advise(&nearest, error_new("there is no theme '%s'", name), choices.data);
}

struct error *config_apply_theme(struct config *config, const char *name_or_file)
{
    for (size_t i = 0; i < theme_builtin_count(); i++) {
        if (!strcasecmp(name_or_file, theme_builtin_name(i))) {
            config->theme = theme_builtin(i);
            return NULL;
        }
    }
    const char *path = config_expand_home(name_or_file);
    if (*path && !strchr(path, '/') && access(path, F_OK) != 0)
        path = joined(config_path("themes/"), path, "");
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return no_such_theme(name_or_file);
    struct error *error = read_into(config, path, DIALECT_THEME);
    if (error)
        return error_advise(error, "a theme is a text file with a [colors] section");
    config->theme.name = intern(path_base_name(path));
    return NULL;
}

void config_add_mistake(struct config *config, struct config_place place, struct error *error)
{
    if (config->mistakes.count == MOST_MISTAKES) {
        error_free(error);
        error = error_new("further mistakes are not listed; mend those above first");
    }
    error = error_wrap(error, "%s:%u", place.file, place.line);
    const char *mistake = intern(error->message);
    error_free(error);
    vec_each (known, &config->mistakes)
        if (*known == mistake)
            return;
    if (config->mistakes.count <= MOST_MISTAKES)
        vec_push(&config->mistakes, mistake);
}

bool config_has_mistake_at(const struct config *config, struct config_place place)
{
    AUTO_FREE char *prefix = xasprintf("%s:%u:", place.file, place.line);
    bool found = false;
    vec_each (mistake, &config->mistakes)
        found |= text_starts_with(*mistake, prefix);
    return found;
}

bool config_parse_bool(const char *value, bool *out)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!strcasecmp(value, words[i])) {
            *out = i % 2;
            return true;
        }
    }
    return false;
}

void config_free(struct config *config)
{
    vec_each (binding, &config->bindings)
        vec_free(&binding->keys);
    vec_free(&config->bindings);
    vec_free(&config->options);
    vec_free(&config->source_directories);
    vec_free(&config->mistakes);
}
