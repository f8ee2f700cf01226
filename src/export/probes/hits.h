/* Probe hits as lines of text or of JSON, with times that count from `armed_at`. Any thread. */
#pragma once

#include "export/json/json.h"
#include "probe/hits/hit.h"
#include "theme/theme.h"

/* `colours` may be NULL. */
void hit_write_text(struct buf *out, const struct hit *hit, uint64_t armed_at,
                    const struct theme *colours);
void hit_write_json(struct buf *out, const struct hit *hit, uint64_t armed_at);

/* Its members "values", "missing" and "cut". */
void hit_write_values(struct json *json, const struct hit *hit);
