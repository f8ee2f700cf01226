/* Probe definitions as the user types them: perf's grammar, with C++ and Rust names. Parsing looks
 * at no object. Any thread. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"

/* The kernel's own limits. */
enum { PROBE_MAX_ARGUMENTS = 128, PROBE_MAX_NAME = 63, PROBE_MAX_COMMAND = 4094 };

/* Bytes of the definition's text, for a caret. */
struct text_span {
    uint32_t start, length;
};

enum point_kind {
    POINT_ENTRY,   /* FUNC */
    POINT_OFFSET,  /* FUNC+OFFS */
    POINT_RETURN,  /* FUNC%return */
    POINT_LINE,    /* FUNC:RLN, or SRC:LN */
    POINT_PATTERN, /* FUNC;PATTERN, or SRC;PATTERN */
    POINT_MARKER,  /* sdt_PROVIDER:NAME, or %NAME */
};

struct probe_point {
    enum point_kind kind;
    const char *function; /* a name, a glob or a signature; NULL for SRC:LN and SRC;PATTERN */
    const char *file;     /* or NULL */
    const char *pattern;
    const char *marker; /* a glob for "sdt_PROVIDER:NAME" */
    uint32_t line;      /* with a function, it counts from the declaration, which is 0 */
    uint32_t column;    /* LN:COLUMN picks one statement of the line; 0 for the first */
    uint64_t offset;
    struct text_span function_span, file_span, detail_span; /* the detail is what `kind` adds */
};

enum argument_kind {
    ARGUMENT_EXPRESSION,
    ARGUMENT_RETVAL, /* alone */
    ARGUMENT_VARS,
    ARGUMENT_PARAMS,
    ARGUMENT_DURATION,
    ARGUMENT_RAW, /* the kernel's fetch syntax: %REG, @SYMBOL, $stackN, +8(%sp) */
};

/* What may follow an argument's colon, and then NULL. */
extern const char *const probe_argument_types[];

enum node_kind {
    NODE_VARIABLE,  /* text */
    NODE_PARAMETER, /* text, even if another variable shadows it; only $params makes these */
    NODE_RETVAL,
    NODE_RAW,     /* text, such as %di or $arg1 */
    NODE_INTEGER, /* bits */
    NODE_REAL,    /* the bits of a double */
    NODE_DOT,     /* left.text */
    NODE_ARROW,   /* left->text */
    NODE_INDEX,   /* left[right] */
    NODE_DEREFERENCE,
    NODE_NEGATE,
    NODE_ARITHMETIC, /* left text right, where text is one of + - * / % */
    NODE_LEN,
    NODE_STR,
};

/* A part of an argument's expression. */
struct expression_node {
    enum node_kind kind;
    const char *text;
    uint64_t bits;
    const struct expression_node *left, *right;
    struct text_span span; /* of what it adds to its operands */
};

struct probe_argument {
    enum argument_kind kind;
    const char *name;       /* NAME=, or NULL */
    const char *expression; /* as typed, without NAME= and :TYPE */
    const char *type;       /* :TYPE, or NULL */
    const char *at_entry;   /* "$entry(EXPRESSION)" as typed, if it was written so; else NULL */
    const struct expression_node *root;
    struct text_span span, expression_span;
};

/* Everything in it lives in its arena. */
struct probe_definition {
    struct arena arena;
    const char *text;
    const char *group, *event; /* NULL unless given */
    struct probe_point point;
    VEC(struct probe_argument) arguments;
};

/* A failure is a usage error from probe_error_at(), and leaves nothing to free. */
MUST_CHECK struct error *probe_definition_parse(const char *text, struct probe_definition *out);
void probe_definition_free(struct probe_definition *definition);

/* One argument by itself. It points into `text` and `arena`. */
MUST_CHECK struct error *probe_argument_parse(const char *text, struct arena *arena,
                                              struct probe_argument *out);

/* Append text that parses to the same thing. */
void probe_point_print(const struct probe_point *point, struct buf *out);
void probe_definition_print(const struct probe_definition *definition, struct buf *out);

/* What `probe -L` takes: FUNC[@SRC][:RLN[+NUM|-RLN2]] or SRC[:LN[+NUM|-LN2]]. */
struct line_range {
    struct probe_definition start; /* without arguments; free this */
    uint32_t last;                 /* inclusive, counted as the point's line; UINT32_MAX if open */
};

MUST_CHECK struct error *line_range_parse(const char *text, struct line_range *out);

/* Adds two lines to the message, and returns `error`: `text`, and a caret under `span`. */
struct error *probe_error_at(struct error *error, const char *text, struct text_span span);
/* Undoes that: cuts the message to its first line and gives the caret's place in columns. */
bool probe_error_split(struct error *error, struct text_span *columns);
