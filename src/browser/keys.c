#include "browser/keys.h"

#include <ctype.h>

#include "base/intern.h"
#include "base/nearest.h"
#include "base/text.h"
#include "browser/browser.h"

#define ACTION_INFO(id, name, scopes, keys, help, ...) [id] = {name, scopes, keys, help},
const struct action_info action_infos[ACT_COUNT] = {ACTIONS(ACTION_INFO)};

enum { FUNCTION_KEYS = 12 };

/* The first name of a key is the one that is shown. */
static const struct {
    const char *name;
    keystroke key;
} key_names[] = {
    {"Enter", STROKE_ENTER},
    {"Tab", STROKE_TAB},
    {"Shift-Tab", STROKE_BACK_TAB},
    {"Esc", STROKE_ESCAPE},
    {"Space", ' '},
    {"Backspace", STROKE_BACKSPACE},
    {"Del", STROKE_DELETE},
    {"Up", STROKE_UP},
    {"Down", STROKE_DOWN},
    {"Left", STROKE_LEFT},
    {"Right", STROKE_RIGHT},
    {"PgUp", STROKE_PAGE_UP},
    {"PgDn", STROKE_PAGE_DOWN},
    {"Home", STROKE_HOME},
    {"End", STROKE_END},
    {"Return", STROKE_ENTER},
    {"Escape", STROKE_ESCAPE},
    {"Delete", STROKE_DELETE},
    {"PageUp", STROKE_PAGE_UP},
    {"PageDown", STROKE_PAGE_DOWN},
    {"Comma", ','},
};

void keystroke_add_name(struct buf *out, keystroke key)
{
    for (size_t i = 0; i < COUNT_OF(key_names); i++) {
        if (key_names[i].key == key) {
            buf_puts(out, key_names[i].name);
            return;
        }
    }
    if (key >= STROKE_F1)
        buf_printf(out, "F%u", key - STROKE_F1 + 1);
    else if (key < ' ')
        buf_printf(out, "Ctrl-%c", (char)('@' + key));
    else
        text_encode(out, key);
}

/* Zero if there is no such key. */
static keystroke keystroke_named(const char *name)
{
    const char *rest = name;
    keystroke character = *name ? text_decode(&rest) : 0;
    if (!*rest)
        return keystroke_is_printable(character) && character != TEXT_INVALID ? character : 0;
    for (size_t i = 0; i < COUNT_OF(key_names); i++)
        if (!strcasecmp(key_names[i].name, name))
            return key_names[i].key;
    static const char *const controls[] = {"Ctrl-", "Ctrl+", "C-", "^"};
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        size_t length = strlen(controls[i]);
        if (!strncasecmp(name, controls[i], length) && isalpha((unsigned char)name[length]) &&
            !name[length + 1])
            return CONTROL(name[length]);
    }
    uint64_t number;
    if ((*name == 'F' || *name == 'f') && text_to_u64(rest, &number) && number >= 1 &&
        number <= FUNCTION_KEYS)
        return STROKE_F1 + number - 1;
    return 0;
}

/* ACT_COUNT if there is no such action. */
static enum action action_named(const char *name)
{
    enum action action = 0;
    while (action < ACT_COUNT && strcmp(action_infos[action].name, name))
        action++;
    return action;
}

static void bind_key(struct keymap *keymap, enum action action, keystroke key)
{
    keystroke *keys = keymap->keys[action];
    size_t count = 0;
    while (keys[count] && keys[count] != key)
        count++;
    if (count < KEYS_PER_ACTION)
        keys[count] = key;
}

static void unbind_key(struct keymap *keymap, enum action action, keystroke key)
{
    keystroke *keys = keymap->keys[action];
    for (size_t i = 0; keys[i]; i++)
        if (keys[i] == key)
            memmove(keys + i, keys + i + 1, (KEYS_PER_ACTION - i) * sizeof *keys);
}

static void bind_defaults(struct keymap *keymap)
{
    *keymap = (struct keymap){0};
    for (enum action action = 0; action < ACT_COUNT; action++) {
        for (const char *at = action_infos[action].default_keys; *at; at += strspn(at, " ")) {
            size_t length = strcspn(at, " ");
            bind_key(keymap, action, keystroke_named(intern_n(at, length)));
            at += length;
        }
    }
}

static bool actions_compete(enum action a, enum action b)
{
    unsigned first = action_infos[a].scopes, second = action_infos[b].scopes;
    return (first & second) || ((first | second) & IN_ALL);
}

static void apply_binding(struct keymap *keymap, const struct keymap *defaults, enum action action,
                          const string_vec *names)
{
    bool has_valid_key = false;
    vec_each (name, names)
        has_valid_key |= keystroke_named(*name) != 0;
    if (names->count && !has_valid_key)
        return;
    memset(keymap->keys[action], 0, sizeof keymap->keys[action]);
    vec_each (name, names) {
        keystroke key = keystroke_named(*name);
        /* Restating a default changes nothing, though some actions share a key by design. */
        if (!keymap_binds(defaults, action, key))
            for (enum action other = 0; other < ACT_COUNT; other++)
                if (other != action && actions_compete(action, other))
                    unbind_key(keymap, other, key);
        bind_key(keymap, action, key);
    }
}

void keymap_load(struct keymap *keymap, const struct config *config)
{
    struct keymap defaults;
    bind_defaults(&defaults);
    *keymap = defaults;
    vec_each (binding, &config->bindings) {
        enum action action = action_named(binding->action);
        if (action != ACT_COUNT)
            apply_binding(keymap, &defaults, action, &binding->keys);
    }
}

bool keymap_binds(const struct keymap *keymap, enum action action, keystroke key)
{
    for (const keystroke *bound = keymap->keys[action]; *bound; bound++)
        if (*bound == key)
            return true;
    return false;
}

const char *keymap_key_name(const struct keymap *keymap, enum action action)
{
    AUTO_FREE struct buf text = {0};
    if (keymap->keys[action][0])
        keystroke_add_name(&text, keymap->keys[action][0]);
    return intern(buf_text(&text));
}

static struct error *unknown_action(const char *name)
{
    struct nearest nearest = {.wanted = name};
    for (enum action action = 0; action < ACT_COUNT; action++)
        nearest_offer(&nearest, action_infos[action].name);
    return nearest_advise(&nearest, error_new("unknown action '%s'", name),
                          "`hotline config` lists the actions");
}

static struct error *unknown_key(const char *name)
{
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(key_names); i++)
        nearest_offer(&nearest, key_names[i].name);
    return nearest_advise(&nearest, error_new("unknown key '%s'", name),
                          "use one character, or a name such as Space, F5 or Ctrl-R");
}

void browser_check_bindings(struct config *config)
{
    vec_each (binding, &config->bindings) {
        if (action_named(binding->action) == ACT_COUNT)
            config_add_mistake(config, binding->place, unknown_action(binding->action));
        if (binding->keys.count > KEYS_PER_ACTION)
            config_add_mistake(config, binding->place,
                               error_new("too many keys; give at most %d", KEYS_PER_ACTION));
        vec_each (name, &binding->keys)
            if (!keystroke_named(*name))
                config_add_mistake(config, binding->place, unknown_key(*name));
    }
}

void browser_add_bindings(struct buf *out, const struct config *config)
{
    struct keymap keymap;
    keymap_load(&keymap, config);
    for (enum action action = 0; action < ACT_COUNT; action++) {
        buf_printf(out, "%s =", action_infos[action].name);
        for (const keystroke *key = keymap.keys[action]; *key; key++) {
            bool is_syntax = *key < 0x80 && strchr("#;\"'\\", (int)*key);
            const char *quote = !is_syntax ? "" : *key == '"' ? "'" : "\"";
            buf_printf(out, "%s %s", key == keymap.keys[action] ? "" : ",", quote);
            keystroke_add_name(out, *key);
            buf_puts(out, quote);
        }
        buf_putc(out, '\n');
    }
}
