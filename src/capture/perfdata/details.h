/* A sample's details as a recording holds them: after OWN_FIELDS_MAGIC, at the end of the record,
 * where perf does not look. Any thread. */
#pragma once

#include "base/buf.h"
#include "capture/record.h"

/* The most that details_encode() adds. */
enum { DETAILS_BYTES_MAX = 7 << 10 };

/* Appends whole words. */
void details_encode(const struct sample_details *details, struct buf *out);
/* Takes the rest of `cursor`, into which `out` then points. Parts that it does not know are
 * skipped. */
void details_decode(struct cursor *cursor, struct sample_details *out);
