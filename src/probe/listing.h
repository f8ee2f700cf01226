/* What can be probed: lines, variables, functions and files. Each call blocks, and its result must
 * be freed before the object's store, even after a failure. Errors have a caret. */
#pragma once

#include "code/source/source_file.h"
#include "probe/values/source.h"

/* The source of one function, or a part of one file. */
struct source_listing {
    const struct function *function; /* NULL for a file */
    struct source_file *source;
    uint32_t base;        /* the line that the range counts from */
    uint32_t first, last; /* inclusive, counted from the top of the file */
    u32_vec lines;        /* those that can be probed, counted likewise and in order */
};

typedef VEC(struct source_listing) source_listing_vec;

MUST_CHECK struct error *probe_list_source(struct object *object, const struct line_range *range,
                                           const struct source_options *options,
                                           source_listing_vec *out);
void source_listings_free(source_listing_vec *listings);

/* The strings are interned. */
struct listed_variable {
    const char *name;       /* of the variable or member */
    const char *expression; /* what a definition calls it */
    const char *type;
    const char *missing;  /* why it cannot be read here, and where it can; or NULL */
    uint32_t better_line; /* the nearest of those lines, or 0 */
    bool is_parameter, is_global;
    bool is_temporary; /* the compiler made it up */
    bool has_parts;    /* members or elements, maybe behind a pointer */
    bool needs_watch;
    bool is_mentioned; /* on the site's source line */

    /* What is best watched for it: itself, or for a pointer, what that points to. */
    const char *shown;
    bool is_c_string, is_large;
    bool needs_caller; /* to have kept it */
};

typedef VEC(struct listed_variable) listed_variable_vec;

struct listed_site {
    struct probe_site site; /* without an event or fetches */
    listed_variable_vec variables;
};

struct variable_listing {
    VEC(struct listed_site) sites;
    string_vec warnings;
    bool is_partial; /* because of `copies_max` */
};

struct variable_query {
    bool with_globals;
    bool with_mentions;    /* and the globals and members that the source line names */
    bool is_for_picker;    /* also what is best watched, and containers by their contents */
    enum value_needs most; /* for the picker: what needs more than this counts as missing */
    size_t site_limit;     /* later sites get no variables; 0 for no limit */
    size_t copies_max;     /* see struct code_reader */
};

/* Lists the variables at each site or, if the definition has an argument, the parts of that. */
MUST_CHECK struct error *probe_list_variables(struct object *object,
                                              const struct probe_definition *definition,
                                              const struct probe_options *options,
                                              struct variable_query query,
                                              struct variable_listing *out);
void variable_listing_free(struct variable_listing *listing);

/* Appends the interned names of the functions and markers that match `glob`, sorted and without
 * repeats. A glob that starts with '!' stands for all the others. */
void probe_list_functions(struct object *object, const char *glob, string_vec *out);
/* The same for the source files that define functions. */
void probe_list_files(struct object *object, string_vec *out);
