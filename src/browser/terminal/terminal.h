/* The terminal: its modes, its keys, and showing a grid on it. The only user of ncurses. There is
 * one a process, and it is put back as it was found even if hotline crashes. Main thread. */
#pragma once

#include "base/error.h"
#include "browser/draw/canvas.h"
#include "browser/terminal/input.h"

struct terminal;

/* Signal handlers must be in place already, or ncurses installs its own. */
MUST_CHECK struct error *terminal_open(bool use_colour, struct terminal **out);
void terminal_close(struct terminal *terminal);

/* Gives the terminal back for a while, and takes it again. */
void terminal_leave(struct terminal *terminal);
void terminal_enter(struct terminal *terminal);
/* Another job has it, so entering would stop the process. */
bool terminal_is_in_background(const struct terminal *terminal);

void terminal_set_theme(struct terminal *terminal, const struct theme *theme);
void terminal_set_mouse(struct terminal *terminal, bool is_on);
void terminal_copy(struct terminal *terminal, const char *text);

/* Blanks `grid` at the size that the terminal has now. */
struct canvas terminal_begin(struct terminal *terminal, struct grid *grid);
/* Sends only what differs from the last grid shown. */
void terminal_show(struct terminal *terminal, const struct grid *grid);
/* Makes the next terminal_show() send everything. */
void terminal_forget(struct terminal *terminal);

/* Where the keys come from: stdin, or /dev/tty if stdin carries data. */
int terminal_fd(const struct terminal *terminal);
/* Takes in what the descriptor has. False once the terminal has hung up. */
bool terminal_read(struct terminal *terminal);
/* The next input that has been read, if there is one. */
bool terminal_next(struct terminal *terminal, struct input *out);
/* When to call terminal_next() again even without more bytes; UINT64_MAX for never. */
uint64_t terminal_deadline(const struct terminal *terminal);
