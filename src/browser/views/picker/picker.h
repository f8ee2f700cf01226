/* The dialog that turns a place in the code into a probe definition. UI thread only. */
#pragma once

#include "probe/suggest.h"

struct browser;

/* `position`, where `p` was pressed, is copied, and its object is taken from its function. Unless
 * that was in an annotation, one is opened afterwards to show the values. */
void picker_open(struct browser *browser, const struct code_position *position,
                 bool from_annotation);
