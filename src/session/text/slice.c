#include "session/text/slice.h"

#include <sys/param.h>

#include "base/intern.h"
#include "base/text.h"

enum { NAME_LENGTH_MAX = 16 << 10 };

struct slice slice_trimmed(struct slice text)
{
    while (text.start < text.end && is_blank(*text.start))
        text.start++;
    while (text.start < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* Any line may start with a byte order mark, since files get joined. */
struct slice slice_take_line(struct slice *rest)
{
    if (text_starts_with(rest->start, "\xef\xbb\xbf"))
        rest->start += 3;
    struct slice line = {rest->start, rest->start + strcspn(rest->start, "\r\n")};
    rest->start = MIN(line.end + (text_starts_with(line.end, "\r\n") ? 2 : 1), rest->end);
    return line;
}

struct slice slice_last_word(struct slice text)
{
    struct slice word = {text.end, text.end};
    while (word.start > text.start && !is_blank(word.start[-1]))
        word.start--;
    return word;
}

bool slice_take_suffix(struct slice *text, const char *suffix)
{
    size_t length = strlen(suffix);
    if (slice_length(*text) <= length || memcmp(text->end - length, suffix, length))
        return false;
    text->end -= length;
    return true;
}

const char *slice_as_name(struct slice name)
{
    if (slice_length(name) > NAME_LENGTH_MAX)
        return intern_printf("%.*s...", NAME_LENGTH_MAX - 3, name.start);
    return slice_length(name) ? intern_n(name.start, slice_length(name)) : "[unknown]";
}
