#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

enum { CHARACTER_SIZE = 4, UNICODE_MAX = 0x10ffff };

/* libc has these two built in, so unlike mbrtowc() they need no locale to be installed. */
static iconv_t decoder, encoder;

/* Converts at most `size` bytes into at most four. Returns how many it wrote. */
static size_t convert(const iconv_t *converter, const char **from, size_t size, void *to)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    size_t room = CHARACTER_SIZE;
    pthread_mutex_lock(&lock);
    decoder = decoder ?: iconv_open("WCHAR_T", "UTF-8");
    encoder = encoder ?: iconv_open("UTF-8", "WCHAR_T");
    iconv(*converter, (char **)from, &size, &(char *){to}, &room);
    pthread_mutex_unlock(&lock);
    return CHARACTER_SIZE - room;
}

uint32_t text_decode(const char **text)
{
    const char *start = (*text)++, *end = start;
    uint32_t character = (uint8_t)*start;
    if (character < 0x80)
        return character;
    if (!convert(&decoder, &end, strnlen(start, CHARACTER_SIZE), &character) ||
        character > UNICODE_MAX)
        return TEXT_INVALID;
    *text = end;
    return character;
}

void text_encode(struct buf *out, uint32_t character)
{
    char bytes[CHARACTER_SIZE] = {(char)character};
    const char *from = (const char *)&character;
    buf_add(out, bytes, character < 0x80 ? 1 : convert(&encoder, &from, sizeof character, bytes));
}

uint32_t text_safe_character(uint32_t character)
{
    bool is_control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    bool moves_text = (character >= 0x2028 && character <= 0x202e) ||
                      (character >= 0x2066 && character <= 0x2069);
    return is_control || moves_text ? '?' : character;
}

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

int text_character_width(uint32_t character)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (character < 0x300)
        return 1;
    pthread_once(&once, load_utf8_locale);
    locale_t before = uselocale(utf8_locale);
    int width = wcwidth((wchar_t)character);
    uselocale(before);
    return width < 0 ? 1 : width;
}

void text_add_safe(struct buf *out, const char *text)
{
    while (*text) {
        size_t plain = 0;
        while (text[plain] >= 0x20 && text[plain] < 0x7f)
            plain++;
        buf_add(out, text, plain);
        text += plain;
        if (*text)
            text_encode(out, text_safe_character(text_decode(&text)));
    }
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        const char *plain = text;
        while ((int8_t)*text > 0)
            text++;
        width += (size_t)(text - plain);
        if (*text)
            width += (size_t)text_character_width(text_safe_character(text_decode(&text)));
    }
    return width;
}

size_t wrap_line(const char *text, int width, const char **rest)
{
    const char *at = text, *space = NULL, *before_quote = NULL;
    for (int used = 0; *at && *at != '\n';) {
        const char *next = at;
        if (*at == ' ' && at > text)
            space = at;
        if (*at == '\'')
            before_quote = space == at - 1 && strchr(at + 1, '\'') ? space : NULL;
        used += text_character_width(text_safe_character(text_decode(&next)));
        if (used > width && at > text) {
            space = before_quote ?: space;
            *rest = space ? space + 1 : at;
            return (space ?: at) - text;
        }
        at = next;
    }
    *rest = at + (*at == '\n');
    return at - text;
}

void text_add_shell_word(struct buf *out, const char *text)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                "0123456789_-+=.,/:@%";
    if (*text && !text[strspn(text, plain)]) {
        buf_puts(out, text);
        return;
    }
    buf_putc(out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buf_puts(out, "'\\''");
        else
            buf_putc(out, *text);
    }
    buf_putc(out, '\'');
}

void text_add_grouped(struct buf *out, uint64_t number)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            buf_putc(out, ',');
        buf_putc(out, digits[i]);
    }
}

bool text_starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), wanted = strlen(suffix);
    return length >= wanted && !strcmp(text + length - wanted, suffix);
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool text_to_u64(const char *text, uint64_t *out)
{
    char *end;
    if (!isdigit((unsigned char)text[0]))
        return false;
    errno = 0;
    *out = strtoull(text, &end, text[0] == '0' && (text[1] | 0x20) == 'x' ? 16 : 10);
    return !errno && !*end;
}

bool text_to_double(const char *text, double *out)
{
    char *end;
    if (!isdigit((unsigned char)text[0]) && text[0] != '.')
        return false;
    *out = strtod(text, &end);
    return !*end && isfinite(*out);
}

static const struct {
    const char *name;
    double nanoseconds;
} time_units[] = {{"ns", 1}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"us", 1e3}};

void text_add_time(struct buf *out, uint64_t time)
{
    size_t unit = 0;
    while (time_units[unit].nanoseconds < 1e9 &&
           (double)time >= 999.5 * time_units[unit].nanoseconds)
        unit++;
    double amount = (double)time / time_units[unit].nanoseconds;
    buf_printf(out, "%.*f %s", unit && amount < 9.95, amount, time_units[unit].name);
}

bool text_to_time(const char *text, uint64_t *out)
{
    char *end;
    double amount = *text && strchr("0123456789.", *text) ? strtod(text, &end) : -1;
    for (size_t i = 0; amount >= 0 && i < sizeof time_units / sizeof *time_units; i++) {
        double time = amount * time_units[i].nanoseconds + 0.5;
        if (!strcmp(end, time_units[i].name) && time < 0x1p63) {
            *out = (uint64_t)time;
            return true;
        }
    }
    return false;
}
