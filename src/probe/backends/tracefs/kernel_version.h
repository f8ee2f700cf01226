/* What the running kernel's version says about its faults. */
#pragma once

#include <stdbool.h>

/* Whether a uprobe may fetch strings. Older kernels copy them into a one-page buffer without
 * checking that they fit (CVE-2024-50067). False wherever the version leaves doubt. */
bool kernel_bounds_uprobe_strings(void);
/* The same for what `uname -r` and `uname -v` print. */
bool release_bounds_uprobe_strings(const char *release, const char *build);
