/* Memory for tables that are read in no order. Any thread. */
#pragma once

#include <stddef.h>

/* As xcalloc(). A large one asks for huge pages, which spare most look-ups a walk of the page
 * tables. */
void *table_alloc(size_t size) __attribute__((returns_nonnull));
