#include "browser/terminal/input.h"

#include "base/text.h"

enum { SEQUENCE_MAX = 32, PARAMETERS = 3 };

static struct input key_input(keystroke key)
{
    return (struct input){.kind = key ? INPUT_KEY : INPUT_IGNORED, .key = key};
}

enum { BUTTON_RELEASED = 3 };

static struct input mouse_input(int button, int x, int y)
{
    enum { MODIFIERS = 4 | 8 | 16, MOTION = 32, WHEEL = 64 };
    static const enum input_kind kinds[] = {[0] = INPUT_CLICK,
                                            [BUTTON_RELEASED] = INPUT_RELEASE,
                                            [MOTION] = INPUT_DRAG,
                                            [WHEEL] = INPUT_WHEEL_UP,
                                            [WHEEL + 1] = INPUT_WHEEL_DOWN};
    size_t code = button & ~MODIFIERS;
    return (struct input){
        .kind = code < COUNT_OF(kinds) ? kinds[code] : INPUT_IGNORED, .x = x - 1, .y = y - 1};
}

static keystroke key_of_letter(uint8_t letter)
{
    static const keystroke keys[128] = {
        ['A'] = STROKE_UP,     ['B'] = STROKE_DOWN,   ['C'] = STROKE_RIGHT,
        ['D'] = STROKE_LEFT,   ['F'] = STROKE_END,    ['H'] = STROKE_HOME,
        ['M'] = STROKE_ENTER,  ['P'] = STROKE_F1,     ['Q'] = STROKE_F1 + 1,
        ['R'] = STROKE_F1 + 2, ['S'] = STROKE_F1 + 3, ['Z'] = STROKE_BACK_TAB,
    };
    return letter < COUNT_OF(keys) ? keys[letter] : 0;
}

static keystroke key_of_number(int number)
{
    static const keystroke keys[] = {
        [1] = STROKE_HOME,      [3] = STROKE_DELETE, [4] = STROKE_END, [5] = STROKE_PAGE_UP,
        [6] = STROKE_PAGE_DOWN, [7] = STROKE_HOME,   [8] = STROKE_END,
    };
    static const int function_keys[] = {11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24};
    for (size_t i = 0; i < COUNT_OF(function_keys); i++)
        if (function_keys[i] == number)
            return STROKE_F1 + i;
    return (size_t)number < COUNT_OF(keys) ? keys[number] : 0;
}

/* What follows ESC [, which is at least one byte. */
static size_t decode_control_sequence(const uint8_t *bytes, size_t length, struct input *out)
{
    if (bytes[0] == 'M') { /* the old form of a mouse report */
        if (length < 4)
            return 0;
        *out = mouse_input(bytes[1] - ' ', bytes[2] - ' ', bytes[3] - ' ');
        return 4;
    }
    if (bytes[0] == '[') { /* F1 to F5 on the Linux console */
        if (length < 2)
            return 0;
        *out = key_input(bytes[1] >= 'A' && bytes[1] <= 'E' ? STROKE_F1 + bytes[1] - 'A' : 0);
        return 2;
    }
    int numbers[PARAMETERS] = {0};
    size_t at = 0;
    for (size_t field = 0; at < length && at < SEQUENCE_MAX && bytes[at] >= ' ' && bytes[at] < '@';
         at++) {
        if (bytes[at] == ';')
            field++;
        else if (bytes[at] >= '0' && bytes[at] <= '9' && field < PARAMETERS)
            numbers[field] = MIN(numbers[field] * 10 + bytes[at] - '0', UINT16_MAX);
    }
    if (at == length)
        return 0;
    if (bytes[0] == '<')
        *out = mouse_input(bytes[at] == 'M' ? numbers[0] : BUTTON_RELEASED, numbers[1], numbers[2]);
    else
        *out = key_input(bytes[at] == '~' ? key_of_number(numbers[0]) : key_of_letter(bytes[at]));
    return at + 1;
}

static size_t decode_escape(const uint8_t *bytes, size_t length, struct input *out)
{
    if (length > 1 && bytes[1] != '[' && bytes[1] != 'O') {
        *out = key_input(STROKE_ESCAPE);
        return 1;
    }
    if (length < 3)
        return 0;
    if (bytes[1] == 'O') {
        *out = key_input(key_of_letter(bytes[2]));
        return 3;
    }
    size_t taken = decode_control_sequence(bytes + 2, length - 2, out);
    return taken ? taken + 2 : 0;
}

static size_t decode_character(const uint8_t *bytes, size_t length, struct input *out)
{
    size_t needed = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : bytes[0] >= 0xc0 ? 2 : 1;
    if (length < needed)
        return 0;
    char text[5] = {0};
    memcpy(text, bytes, needed);
    const char *at = text;
    keystroke key = *at ? text_decode(&at) : 0;
    *out = key_input(key == '\n'           ? STROKE_ENTER
                     : key == '\b'         ? STROKE_BACKSPACE
                     : key == TEXT_INVALID ? 0
                                           : key);
    return MAX(at - text, 1);
}

size_t input_decode(const uint8_t *bytes, size_t length, bool is_all, struct input *out)
{
    bool is_escape = bytes[0] == STROKE_ESCAPE;
    size_t taken =
        is_escape ? decode_escape(bytes, length, out) : decode_character(bytes, length, out);
    if (taken || !is_all)
        return taken;
    *out = key_input(is_escape ? STROKE_ESCAPE : 0);
    return 1;
}
