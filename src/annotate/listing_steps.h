/* The steps of listing_build() that follow decoding. Private to it. */
#pragma once

#include "annotate/listing.h"

/* Fills in the files, lines, origins, runs and hosts. */
void listing_link_source(struct listing *listing, const struct source_options *options);
/* Fills in the labels and arrows, from the jumps. */
void listing_draw_arrows(struct listing *listing);
