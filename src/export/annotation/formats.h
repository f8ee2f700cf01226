/* The writers behind export/annotation.h. */
#pragma once

#include "export/annotation/annotation.h"
#include "export/json/json.h"

void annotation_write_text(struct output *output, const struct annotation *annotation,
                           const struct annotate_options *options,
                           const struct report_options *report);

/* Adds the fields to an object that is open. */
void annotation_write_json(struct output *output, struct json *json,
                           const struct annotation *annotation);
