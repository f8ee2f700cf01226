/* Asks for the name of a file, and whether to replace one that exists. One at a time. */
#pragma once

#include "browser/view.h"

struct file_question {
    const char *label; /* a literal */
    const char *path;  /* the suggestion, which is copied; in the answer, interned */
    void (*write)(struct view *owner, const struct file_question *answer);
    size_t kind; /* the asker's own */
};

void file_question_open(struct view *owner, struct file_question question);
/* Says how the writing went. Frees `error`, which may be NULL. */
void file_question_report(struct browser *browser, const char *path, struct error *error);
