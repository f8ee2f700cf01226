/* Turns the bytes that a terminal sends into keys and clicks. This is not left to ncurses, which
 * knows only the one form of each key that terminfo lists, and passes the rest on as typed text. */
#pragma once

#include "browser/keys.h"

struct input {
    enum input_kind {
        INPUT_IGNORED,
        INPUT_KEY,
        INPUT_CLICK,
        INPUT_DRAG,
        INPUT_RELEASE,
        INPUT_WHEEL_UP,
        INPUT_WHEEL_DOWN,
    } kind;
    keystroke key;
    int x, y;      /* from 0 */
    uint64_t time; /* when it was read; input_decode() leaves it 0 */
};

/* Returns how many bytes the first input takes, or 0 if it may not be whole yet. With `is_all`,
 * nothing more is coming, so a lone escape byte is the Esc key. `length` is at least 1. */
size_t input_decode(const uint8_t *bytes, size_t length, bool is_all, struct input *out);
