/* Shortening a command line to the words that tell it from its like. */
#include <stdio.h>

#include "base/text.h"
#include "browser/draw/canvas.h"

enum worth { WORTH_OPTION, WORTH_OPERAND, WORTH_SOURCE, WORTH_PROGRAM };

enum { WORDS_MAX = 2048 };

struct command_word {
    const char *text;
    enum worth worth;
    bool is_kept;
};

typedef VEC(struct command_word) command_word_vec;

static bool is_source(const char *word)
{
    const char *dot = strrchr(word, '.');
    char extension[8];
    return dot && snprintf(extension, sizeof extension, "%s ", dot) < (int)sizeof extension &&
           strstr(".c .cc .cpp .cxx .C .m .f .f90 .s .S .rs .go .zig .java .jar .py .js .ts .rb "
                  ".pl .php .sh ",
                  extension);
}

static enum worth worth_of(const command_word_vec *before, const char *word)
{
    if (!before->count)
        return WORTH_PROGRAM;
    if (*word == '-')
        return WORTH_OPTION;
    if (is_source(word))
        return vec_any(other, before, other->worth == WORTH_SOURCE) ? WORTH_OPTION : WORTH_SOURCE;
    return *vec_last(before).text == '-' ? WORTH_OPTION : WORTH_OPERAND;
}

/* An ellipsis stands for each run of words that are left out. */
static void join(struct buf *out, const command_word_vec *words)
{
    buf_truncate(out, 0);
    vec_each (word, words)
        if (word->is_kept || word[-1].is_kept)
            buf_printf(out, "%s%s", out->length ? " " : "", word->is_kept ? word->text : "…");
}

static bool fits(struct buf *scratch, const command_word_vec *words, int width)
{
    join(scratch, words);
    return (int)text_width(buf_text(scratch)) <= width;
}

/* Keeps as many of that worth as fit, from the left. A path may lose its folders. */
static void keep_words(command_word_vec *words, enum worth worth, int width, struct buf *scratch)
{
    vec_each (word, words) {
        if (word->worth != worth)
            continue;
        word->is_kept = true;
        if (fits(scratch, words, width))
            continue;
        if (worth >= WORTH_OPERAND && *path_base_name(word->text))
            word->text = path_base_name(word->text);
        word->is_kept = worth == WORTH_SOURCE || fits(scratch, words, width);
        if (!word->is_kept)
            return;
    }
}

void command_line_shorten(struct buf *out, const char *line, int width)
{
    if ((int)text_width(line) <= width || !line[strspn(line, " ")]) {
        buf_puts(out, line);
        return;
    }
    /* In a title, as in "postgres: checkpointer", the first word is the same for all. */
    const char *title = strchr(line, ' ');
    if (title && title > line && title[-1] == ':') {
        buf_printf(out, "…%s", title + 1);
        return;
    }
    AUTO_FREE char *copy = xstrdup(line);
    AUTO_FREE command_word_vec words = {0};
    AUTO_FREE struct buf text = {0};
    char *rest = copy;
    for (char *word; words.count < WORDS_MAX && (word = strsep(&rest, " "));) {
        enum worth worth = worth_of(&words, word);
        if (*word)
            vec_push(&words, {word, worth, worth == WORTH_PROGRAM});
    }
    if (*line == '/' || *line == '.')
        words.items->text = path_base_name(words.items->text);
    for (int worth = WORTH_SOURCE; worth >= WORTH_OPTION; worth--)
        keep_words(&words, worth, width, &text);
    join(&text, &words);
    buf_puts(out, buf_text(&text));
}

void pen_command_line(struct pen *pen, enum colour_set set, int width, const char *line,
                      const char *search)
{
    AUTO_FREE struct buf text = {0};
    command_line_shorten(&text, line, width);
    pen_fitted(pen, set, width, buf_text(&text), search);
}
