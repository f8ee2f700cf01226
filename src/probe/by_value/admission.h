/* Which values get a label of their own. A label is never freed, so past the first 250, a
 * value must be seen more and more often to get one, and counts as [other] until then. That keeps
 * their number logarithmic in the samples, and takes at most 0.4% of those from any one value. Zero
 * is the start. One thread at a time. */
#pragma once

#include "base/map.h"
#include "capture/labels.h"

struct admission {
    struct index_map admitted;   /* the label, by a hash of the text */
    struct index_map candidates; /* how often it has been seen, at least; likewise */
};

/* `weight` is how many samples this sight of it stands for. Returns 0 if it gets no label yet. */
label_value admission_label(struct admission *admission, const char *text, uint32_t weight);
void admission_free(struct admission *admission);
