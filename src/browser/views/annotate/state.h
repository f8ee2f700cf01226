/* The annotation view's state, and what its files offer each other. Private to them. */
#pragma once

#include "annotate/layout.h"
#include "base/map.h"
#include "browser/places.h"
#include "browser/widgets/list.h"
#include "export/annotation/annotation.h"
#include "export/annotation/entry_painter.h"

enum annotate_mode { MODE_SOURCE, MODE_BOTH, MODE_ASSEMBLY, MODE_COUNT };

enum { SIDE_BY_SIDE_WIDTH = 140, NAME_WIDTH = 40 };

struct annotate_pane {
    entry_vec entries; /* none while it is not shown */
    struct list list;
    struct entry_painter painter;
    int wanted_width; /* of the text of its rows */
    int scroll;       /* columns, sideways */
    int left;         /* where it was last drawn */
};

/* A place for the cursor that means the same in every mode. */
struct pane_position {
    struct listing_line line;
    uint32_t origin;      /* NO_INDEX on a line without code */
    uint32_t instruction; /* at or after the cursor; NO_INDEX for the origin's hottest */
    bool on_instruction;
};

/* Where Esc returns to. */
struct bookmark {
    struct pane_position position;
    enum annotate_mode mode;
    uint32_t scope;
    bool code_has_focus;
};

/* Where a new view starts. With neither a line nor an address, that is its hottest line. */
struct annotate_start {
    const struct function *function; /* NULL for whichever is at `address` in `object` */
    struct object *object;
    const char *file;
    uint32_t line;
    bool has_address;
    elf_addr address;
    bool has_location; /* sampled at the line, or the place of a call */
    location_id location;
    bool is_followed; /* from another annotation, to which Esc returns */
};

/* Line 0 stands for the question having been asked. */
struct probeable_key {
    const struct function *function;
    const char *file;
    uint64_t line;
};

MAP_DEFINE(probeable_map, struct probeable_key, bool);

struct annotate_view {
    struct view view;
    struct annotate_start start;
    struct tree_path path;          /* owns its keys */
    const struct code_style *style; /* the browser's, as last taken up */

    struct listing *listing; /* NULL until it is built */
    char *failure;           /* why there is none */
    unsigned builds;         /* how many have been asked for; only the last counts */
    uint32_t generation;     /* of the object, when the last one was */
    struct annotation annotation;
    struct buf scope_note; /* what annotation.scope points into */
    struct probeable_map probeable;

    enum annotate_mode mode;
    bool is_wide;
    bool is_placed;   /* the cursor has found its start, or the user has acted */
    bool wants_probe; /* asked for before the listing was there */
    uint32_t scope;   /* an origin of the function, maybe an inlined one, whose source shows */
    bool *unfolded;   /* by origin */
    struct annotate_pane source, code;
    bool code_has_focus; /* matters only side by side */
    u32_vec value_rows;  /* by listing line: how many rows of probed values the panes have */
    VEC(struct bookmark) history;

    function_vec callees; /* those of the open menu */
};

static inline bool is_side_by_side(const struct annotate_view *self)
{
    return self->mode == MODE_BOTH && self->is_wide;
}

static inline struct annotate_pane *focused_pane(struct annotate_view *self)
{
    bool is_source = self->mode == MODE_SOURCE || (is_side_by_side(self) && !self->code_has_focus);
    return is_source ? &self->source : &self->code;
}

/* Of the chosen event. All zero without a profile. */
static inline struct costs *main_costs(const struct annotate_view *self)
{
    return self->annotation.events[0].costs;
}

/* view.c */
void annotate_view_start(struct browser *browser, const struct annotate_start *start,
                         const struct tree_path *path);
/* The mode that it opens in at its width. */
enum annotate_mode annotate_usual_mode(const struct annotate_view *self);
/* Takes up the browser's code style, in a new listing if it must. */
void annotate_restyle(struct annotate_view *self);

/* panes.c; all need a listing */
const struct listing_entry *cursor_entry(struct annotate_view *self);
struct pane_position cursor_position(struct annotate_view *self);
struct pane_position instruction_position(const struct annotate_view *self, uint32_t instruction);
struct pane_position origin_position(const struct annotate_view *self, uint32_t origin);
/* `origin`, or whichever of its callers, is in the scope; else NO_INDEX. */
uint32_t origin_in_scope(const struct annotate_view *self, uint32_t origin);
/* Lays the panes out for the mode, scope and folds, and puts the cursor at `position`. */
void panes_show(struct annotate_view *self, struct pane_position position);
/* Finds again how wide they would like to be. */
void panes_measure(struct annotate_view *self);
/* Moves the cursor, leaving an inlined scope if `position` is outside it. */
void panes_go(struct annotate_view *self, struct pane_position position);
/* The same to an instruction, whose line is unfolded if only source shows. */
void panes_go_to_instruction(struct annotate_view *self, uint32_t instruction);
/* Side by side, brings the other pane to the focused one's cursor. */
void panes_link(struct annotate_view *self);
/* Makes room for the values of probes, as those come and go. */
void panes_update_values(struct annotate_view *self);

/* navigate.c */
void annotate_place_cursor(struct annotate_view *self);
bool annotate_navigate(struct annotate_view *self, enum action action);

/* follow.c */
void annotate_remember(struct annotate_view *self);
bool annotate_return(struct annotate_view *self);
void annotate_follow(struct annotate_view *self);
void annotate_toggle_fold(struct annotate_view *self);

/* commands.c */
bool annotate_command_act(struct annotate_view *self, enum action action);

/* draw.c */
void annotate_draw(struct view *view, struct canvas canvas);

/* probeable.c: false until a job, which the first question starts, has found out. */
bool annotate_is_probeable(struct annotate_view *self, const struct function *function,
                           const char *file, uint32_t line);
