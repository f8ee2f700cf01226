/* Keeping a sample after its source has moved on. Any thread. */
#pragma once

#include "capture/record.h"

/* One block for free(), with all that the sample points to but its attachment. */
struct kept_sample {
    struct record record;
    struct sample_details details;
    size_t size; /* of the block */
    uint8_t copies[];
};

struct kept_sample *sample_keep(const struct record *record);
