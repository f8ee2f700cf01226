/* The lines of a settings file, however it was saved: UTF-8 or UTF-16, any line ends, any spacing,
 * with comments and quotes. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/vec.h"

/* Start with ini_open(). */
struct ini {
    struct buf text;
    size_t at;
    unsigned line;
};

enum ini_kind { INI_END, INI_SECTION, INI_SETTING, INI_MALFORMED };

/* The strings last until ini_close(). */
struct ini_line {
    enum ini_kind kind;
    unsigned number;
    char *name;  /* in lower case; the whole line if it is malformed */
    char *value; /* with its quotes; NULL if there is no "=" */
};

void ini_open(struct ini *ini, const char *bytes, size_t size);
struct ini_line ini_next(struct ini *ini);
void ini_close(struct ini *ini);

/* `value` without the quotes around it, interned. */
const char *ini_unquote(const char *value);
/* Splits at commas and spaces outside quotes, and appends the interned words. */
void ini_split(const char *value, string_vec *words);
/* Appends `text` so that ini_unquote() gives it back. */
void ini_add_quoted(struct buf *out, const char *text);
