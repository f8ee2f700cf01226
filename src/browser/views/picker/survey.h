/* What the picker finds out about a definition. This is the slow part of it, done on a worker. */
#pragma once

#include "probe/listing.h"
#include "probe/suggest.h"

/* A variable or a part of one, over all the sites. */
struct choice {
    struct listed_variable variable; /* missing only if no site can read it */
    unsigned depth;
    size_t readable_sites;
    bool is_unfolded;
};

typedef VEC(struct choice) choice_vec;

struct survey {
    /* The question. Without a `text`, the position gives the point, and its line the arguments. */
    struct code_position position;
    const struct source_options *source;
    char *text;
    bool ticks_defaults;      /* `text` is only a point */
    const char *listed_point; /* interned; its variables need no listing. May be NULL. */
    const char *sought;       /* interned; a variable to tick before the others, or NULL */
    enum value_needs most;    /* what this user can have */
    string_vec unfolded;      /* interned expressions */

    /* The answer. */
    bool is_draft; /* the position's `copies_max` left some out, so it is only good to look at */
    struct suggestions suggestions;
    const char *point; /* interned; NULL unless the fields down to `choices` are set */
    const char *title, *source_line;
    struct probe_site first_site;
    size_t site_count; /* that were looked at */
    choice_vec choices;
    struct error *error; /* what is wrong with the definition */
    const char *warning;
};

/* A job, on a struct survey. */
void survey_run(void *argument);
void survey_free(struct survey *survey);

/* Appends a variable as an argument, with a space before it. */
void definition_add_variable(struct buf *text, const struct listed_variable *variable);

/* The ways to go on from the end of a definition. */
struct completion {
    struct object *object;
    char *text;            /* up to the caret */
    size_t word_length;    /* of the part at its end that each candidate starts with */
    string_vec candidates; /* interned */
};

/* A job, on a struct completion. */
void completion_run(void *argument);
