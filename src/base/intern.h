/* Interned strings: equal text gives the same pointer, valid until the process ends. Any thread. */
#pragma once

#include <stdarg.h>
#include <stdint.h>

#include "base/alloc.h"

const char *intern(const char *text);
/* Stops at `length` bytes or a NUL, whichever comes first. */
const char *intern_n(const char *text, size_t length);
const char *intern_printf(const char *format, ...) PRINTF_LIKE(1, 2);
const char *intern_vprintf(const char *format, va_list args) PRINTF_LIKE(1, 0);

/* Each interned string has a number from 1 up. 0 stands for NULL. */
uint32_t interned_number(const char *interned);
const char *interned_text(uint32_t number);
