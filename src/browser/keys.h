/* Keys, their names, and which action each is bound to. */
#pragma once

#include "browser/actions.h"
#include "config/config.h"

/* A Unicode character, a control character, or one of these. The names are Enter, Tab, Shift-Tab,
 * Esc, Space, Backspace, Del, Up, Down, Left, Right, PgUp, PgDn, Home, End, F1 to F12, and Ctrl-A
 * to Ctrl-Z; any other key is named by its character. */
typedef uint32_t keystroke;

#define CONTROL(letter) ((letter)&0x1f)

enum {
    STROKE_TAB = '\t',
    STROKE_ENTER = '\r',
    STROKE_ESCAPE = 0x1b,
    STROKE_BACKSPACE = 0x7f,
    STROKE_UP = 0x110000,
    STROKE_DOWN,
    STROKE_LEFT,
    STROKE_RIGHT,
    STROKE_PAGE_UP,
    STROKE_PAGE_DOWN,
    STROKE_HOME,
    STROKE_END,
    STROKE_DELETE,
    STROKE_BACK_TAB,
    STROKE_F1, /* and the eleven after it */
};

static inline bool keystroke_is_printable(keystroke key)
{
    return key >= ' ' && key != STROKE_BACKSPACE && key < STROKE_UP;
}

void keystroke_add_name(struct buf *out, keystroke key);

struct action_info {
    const char *name;
    unsigned scopes;
    const char *default_keys, *help;
};

extern const struct action_info action_infos[ACT_COUNT];

enum { KEYS_PER_ACTION = 6 };

struct keymap {
    keystroke keys[ACT_COUNT][KEYS_PER_ACTION + 1]; /* each up to a 0 */
};

/* The default keys under the config's bindings. A key that the user binds is taken from the
 * actions that would compete for it. */
void keymap_load(struct keymap *keymap, const struct config *config);
bool keymap_binds(const struct keymap *keymap, enum action action, keystroke key);
/* The interned name of an action's first key, or "" if it has none. */
const char *keymap_key_name(const struct keymap *keymap, enum action action);
