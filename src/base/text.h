/* Text: UTF-8 from outside made safe and measured, whatever the locale, and words and numbers read
 * from it. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

#define TEXT_INVALID UINT32_C(0xfffd)

/* Decodes one character and advances *text, which is not at its NUL. A byte that starts no valid
 * sequence is consumed alone, as TEXT_INVALID. */
uint32_t text_decode(const char **text);
void text_encode(struct buf *out, uint32_t character);

/* What to show for a character: itself, or '?' if it could act on a terminal or reorder a line. */
uint32_t text_safe_character(uint32_t character);
/* Terminal columns of a safe character: 0, 1 or 2. */
int text_character_width(uint32_t character);

/* Appends `text` with each character made safe. Newlines and tabs are not safe. */
void text_add_safe(struct buf *out, const char *text);
/* The columns that text_add_safe()'s result fills. */
size_t text_width(const char *text);
/* The length of the first line of `text` when it is wrapped at spaces; `rest` gets where the next
 * one starts. A command in quotes stays on one line if it can, so that it can be copied. */
size_t wrap_line(const char *text, int width, const char **rest);
/* Appends `text` as one word for a POSIX shell, quoted only if it must be. */
void text_add_shell_word(struct buf *out, const char *text);
/* Appends 1234567 as "1,234,567". */
void text_add_grouped(struct buf *out, uint64_t number);

/* Appends nanoseconds as "840 ns", "1.9 µs" or "412 ms". */
void text_add_time(struct buf *out, uint64_t time);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash; borrowed from `path`. */
const char *path_base_name(const char *path);

/* Parse all of `text`, with no sign or spaces. Integers are decimal, or hex after 0x. */
bool text_to_u64(const char *text, uint64_t *out);
bool text_to_double(const char *text, double *out);

/* A number with ns, us, ms or s, as nanoseconds. */
bool text_to_time(const char *text, uint64_t *out);
