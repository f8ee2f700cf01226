#include "browser/widgets/field.h"

#include "base/text.h"

void field_set(struct field *field, const char *text)
{
    AUTO_FREE char *copy = xstrndup(text, FIELD_MAX); /* `text` may be the field's own */
    buf_truncate(&field->text, 0);
    buf_puts(&field->text, copy);
    field->caret = field->text.length;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static size_t previous_character(const struct field *field)
{
    size_t at = field->caret;
    while (at && continues_character(field->text.data[--at]))
        continue;
    return at;
}

static size_t next_character(const struct field *field)
{
    size_t at = field->caret;
    while (at < field->text.length && continues_character(field->text.data[++at]))
        continue;
    return at;
}

static size_t previous_word(const struct field *field)
{
    size_t at = field->caret;
    while (at && field->text.data[at - 1] == ' ')
        at--;
    while (at && field->text.data[at - 1] != ' ')
        at--;
    return at;
}

/* Puts `character`, unless it is 0, in place of the bytes [from, to). */
static void replace(struct field *field, size_t from, size_t to, uint32_t character)
{
    struct buf text = {0};
    buf_add(&text, buf_text(&field->text), from);
    if (character && field->text.length + 4 <= FIELD_MAX)
        text_encode(&text, character);
    field->caret = text.length;
    buf_puts(&text, buf_text(&field->text) + to);
    buf_free(&field->text);
    field->text = text;
}

bool field_type(struct field *field, keystroke key)
{
    if (keystroke_is_printable(key))
        replace(field, field->caret, field->caret, key);
    else if (key == STROKE_BACKSPACE)
        replace(field, previous_character(field), field->caret, 0);
    else if (key == STROKE_DELETE)
        replace(field, field->caret, next_character(field), 0);
    else if (key == CONTROL('U'))
        replace(field, 0, field->caret, 0);
    else if (key == CONTROL('K'))
        replace(field, field->caret, field->text.length, 0);
    else if (key == CONTROL('W'))
        replace(field, previous_word(field), field->caret, 0);
    else if (key == STROKE_LEFT)
        field->caret = previous_character(field);
    else if (key == STROKE_RIGHT)
        field->caret = next_character(field);
    else if (key == STROKE_HOME || key == CONTROL('A'))
        field->caret = 0;
    else if (key == STROKE_END || key == CONTROL('E'))
        field->caret = field->text.length;
    else
        return false;
    return true;
}

void field_draw(const struct field *field, struct pen *pen, bool has_focus)
{
    const char *text = buf_text(&field->text);
    int before_caret = (int)(text_width(text) - text_width(text + field->caret));
    struct pen column = pen_column(pen, pen_room(pen));
    if (has_focus)
        column.x = MIN(column.row.width - 1 - before_caret, 0);
    pen_text_n(&column, SET_NORMAL, text, field->caret);
    if (has_focus)
        pen_caret(&column);
    pen_text(&column, SET_NORMAL, text + field->caret);
}

void field_free(struct field *field)
{
    buf_free(&field->text);
    field->caret = 0;
}
