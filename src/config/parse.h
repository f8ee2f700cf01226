/* From the text of one settings file to a struct config. Only src/config and its tests use this. */
#pragma once

#include "config/config.h"

enum config_dialect {
    DIALECT_HOTLINE,
    DIALECT_THEME, /* only colours, which need no section header */
    DIALECT_PERF,  /* only colours; everything else is perf's business */
};

/* Lays the text over `config`. `file` names it in mistakes. */
void config_parse(struct config *config, const char *file, const char *text, size_t size,
                  enum config_dialect dialect);

/* The text of a built-in theme. */
const char *theme_builtin_text(size_t index);
