/* Probe hits as lines of text or of JSON. Any thread. */
#pragma once

#include "probe/hits/hit.h"
#include "theme/theme.h"

/* `colours` may be NULL. */
void hit_write_text(struct buf *out, const struct hit *hit, const struct theme *colours);
void hit_write_json(struct buf *out, const struct hit *hit);
