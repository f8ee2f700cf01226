/* The picker dialog's state, which its behaviour and its drawing share. */
#pragma once

#include "browser/views/picker/dialog.h"
#include "browser/views/picker/survey.h"
#include "browser/widgets/field.h"
#include "browser/widgets/list.h"

/* A key for the field, or else an action. */
struct picker_input {
    bool is_key;
    keystroke key;
    enum action action;
};

struct picker {
    struct view view;
    struct object *object;
    const struct function *function; /* to annotate once the probe is armed; or NULL */
    struct point_search *search;     /* NULL within a profile */
    const struct function *owner;    /* of the line; or NULL */
    const char *first_point;         /* interned; the one that it was opened on, or NULL */
    const struct watch *timed;       /* whose calls the values are for; or NULL */
    bool is_searched;                /* it was not opened from the profile, but from a search */

    /* The definition is the only record of what is ticked. */
    struct field field;
    bool is_editing;
    struct list list;
    string_vec unfolded;
    struct suggestions suggestions;
    size_t statement;
    uint32_t wanted_line;

    struct survey *listed; /* the last one that has the variables; or NULL */
    struct error *error;
    struct text_span error_columns; /* length 0 if it has no place */
    const char *warning;
    struct buf notice; /* completions or the copied command, until the next key */

    bool is_surveying, is_stale; /* stale: the definition changed meanwhile */
    /* Input that needs an answer first waits for it, so that typing ahead is safe. */
    bool holds_input;
    VEC(struct picker_input) held;
};

bool picker_is_ticked(const struct probe_definition *definition,
                      const struct listed_variable *variable);
/* The variable under the cursor, or NULL. */
const struct choice *picker_choice(const struct picker *picker);

struct dialog_shape picker_shape(struct view *view);
void picker_draw(struct view *view, struct canvas canvas);
void picker_hints(struct view *view, struct hints *out);
