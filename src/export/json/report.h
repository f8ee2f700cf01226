/* The JSON form of top and report. */
#pragma once

#include "export/json/json.h"
#include "export/output.h"
#include "profile/rows.h"

/* `filter` is the one that chose the rows' selection. */
void json_report(struct output *output, struct profile *profile, const struct filter *filter,
                 const struct rows *rows);

/* One field for each of `keys`. */
void json_row_key(struct json *json, const struct row_key *key, unsigned keys);
/* The fields of a note, in an object that is open. */
void json_note(struct json *json, const struct note *note);

/* Says whether their figures are estimates, if they are by data. */
void json_estimated(struct json *json, const struct rows *rows);
