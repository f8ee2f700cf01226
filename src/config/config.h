/* The user's settings. Later wins: the built-in default theme, [colors] in ~/.perfconfig,
 * $XDG_CONFIG_HOME/hotline/config, and --theme. A mistake costs only its own line.
 *
 *   [colors]   top = red, default, bold
 *   [options]  freq = 4999          for every subcommand that has the option
 *   [report]   sort = sym,dso       for one subcommand
 *   [source]   directory = ~/src
 *   [keys]     freeze = F, space
 *
 * All strings are interned, so they outlive the config. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "theme/theme.h"

struct config_place {
    const char *file;
    unsigned line;
};

struct config_option {
    const char *command; /* NULL for every subcommand that has the option */
    const char *name;    /* the long option, in lower case, with '-' for '_' */
    const char *value;   /* "true" for a bare name; see config_parse_bool() */
    struct config_place place;
};

/* A later binding of the same action has replaced the earlier one. Nothing here is checked. */
struct config_binding {
    const char *action; /* in lower case, with '-' for '_' */
    string_vec keys;    /* as written, less quotes; none unbinds the action */
    struct config_place place;
};

struct config {
    struct theme theme;
    VEC(struct config_option) options; /* in the order to apply: general ones first */
    string_vec source_directories;     /* with ~ expanded */
    VEC(struct config_binding) bindings;
    string_vec mistakes; /* each "FILE:LINE: cause; cure", not yet made safe for a terminal */
};

/* Reads the files. One that is absent is no mistake. */
void config_load(struct config *config);

/* Lays --theme over the config's theme: a built-in name, a file in
 * $XDG_CONFIG_HOME/hotline/themes, or a path. Fails if there is no such theme; bad lines are added
 * to `mistakes`. */
MUST_CHECK struct error *config_apply_theme(struct config *config, const char *name_or_file);

/* The built-in themes, in the order of cycling. The first is "default". */
size_t theme_builtin_count(void);
const char *theme_builtin_name(size_t index);
struct theme theme_builtin(size_t index);

/* `path` with a leading ~ replaced by $HOME, interned. */
const char *config_expand_home(const char *path);

/* The path of `name` in $XDG_CONFIG_HOME/hotline. */
const char *config_path(const char *name);

/* For those who check options and bindings. Takes ownership of `error`. */
void config_add_mistake(struct config *config, struct config_place place, struct error *error);
bool config_has_mistake_at(const struct config *config, struct config_place place);

/* true, yes, on, 1 and false, no, off, 0, in any letter case. */
bool config_parse_bool(const char *value, bool *out);

void config_free(struct config *config);
