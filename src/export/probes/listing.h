/* What `hotline probe` lists: text in perf's forms, or JSON. Each call appends a whole answer. */
#pragma once

#include "probe/listing.h"

void export_probe_source(const source_listing_vec *listings, bool as_json, struct buf *out);
void export_probe_variables(const char *point, const struct variable_listing *listing, bool as_json,
                            struct buf *out);
void export_probe_functions(const string_vec *names, bool as_json, struct buf *out);

/* `path` is the file of the probes' object. Nothing is appended if any site has no definition. */
MUST_CHECK struct error *export_probe_definitions(const probe_vec *probes, const char *path,
                                                  bool as_json, struct buf *out);
