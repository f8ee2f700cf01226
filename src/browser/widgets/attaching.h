/* Changing to another target, with the questions that that may need. */
#pragma once

#include "browser/view.h"

/* The first member of a view that attaches. */
struct attaching_view {
    struct view view;
    pid_t pid; /* that the open question is about */
};

/* Quits the browser with that request, or else says why it would fail. */
void attach_to_process(struct attaching_view *view, pid_t pid);
/* The same for the present target, with its children. */
void attach_to_children(struct browser *browser);

/* Shows and frees the error, if there is one. */
void attaching_explain(struct browser *browser, struct error *error);
