/* Light highlighting of C, C++ and Rust: keywords, literals and comments. Any thread. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

enum language { LANGUAGE_OTHER, LANGUAGE_C, LANGUAGE_CPP, LANGUAGE_RUST };

enum language language_of_path(const char *path);

enum token_kind { TOKEN_PLAIN, TOKEN_KEYWORD, TOKEN_LITERAL, TOKEN_COMMENT };

struct token {
    enum token_kind kind;
    const char *text;
    size_t length;
};

/* Set the first two fields. For each later line, set `rest` again. */
struct highlighter {
    enum language language;
    const char *rest; /* of the line */
    bool in_comment;  /* inside a block comment, which may go on from line to line */
};

/* False at the end of the line. */
bool highlighter_next(struct highlighter *highlighter, struct token *out);
/* Passes over the rest of the line, only to keep `in_comment` right. */
void highlighter_skip_line(struct highlighter *highlighter);
/* Fills `out` with the next line, with a space for each of its comments and literals. */
void highlighter_strip(struct highlighter *highlighter, const char *line, struct buf *out);
