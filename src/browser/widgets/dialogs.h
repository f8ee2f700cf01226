/* Ready-made dialogs. Each is pushed over `owner`, copies its strings, and is closed before it
 * calls back; Esc closes it without a call. */
#pragma once

#include "browser/view.h"

/* Asks for a line of text, in place of the hint line. */
void prompt_open(struct view *owner, const char *label, const char *initial,
                 void (*accept)(struct view *owner, const char *text));
/* Edits owner->search. */
void search_prompt_open(struct view *owner);

struct menu_item {
    const char *label;
    const char *detail; /* may be NULL */
};

void menu_open(struct view *owner, const char *title, const struct menu_item *items, size_t count,
               size_t initial, void (*choose)(struct view *owner, size_t index));

/* Shows wrapped text, which scrolls if it must. */
void message_open(struct browser *browser, const char *title, const char *text);

struct confirmation {
    const char *title, *text;
    enum action agrees;   /* as `y` does; `n` declines, as Esc does */
    const char *yes, *no; /* their hints, which are not copied */
    void (*accept)(struct view *owner);
};

void confirmation_open(struct view *owner, struct confirmation question);

/* The same for an owner that must hear of every other way in which it closes. */
void confirmation_await(struct view *owner, struct confirmation question,
                        void (*decline)(struct view *owner));
