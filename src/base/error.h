/* Errors as values: NULL is success, and whoever receives one frees it or passes it on.
 * A message names the cause and then the cure, in lower case, with no final stop. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

#define MUST_CHECK __attribute__((warn_unused_result))

struct error {
    char *message; /* may quote outside text, so it is made safe where it is shown */
    int code;      /* the errno behind it, or 0 */
    size_t lead;   /* where the steps of error_lead() start in it, or 0 */
    bool is_usage; /* the user asked wrongly, as opposed to the work failing */
};

#define ERROR_MAKER(string, first) PRINTF_LIKE(string, first) __attribute__((returns_nonnull))
struct error *error_new(const char *format, ...) ERROR_MAKER(1, 2);
struct error *error_usage(const char *format, ...) ERROR_MAKER(1, 2);
/* "MESSAGE: strerror(code)" */
struct error *error_errno(int code, const char *format, ...) ERROR_MAKER(2, 3);
/* These two change and return `error`: "CONTEXT: MESSAGE" and "MESSAGE; ADVICE". */
struct error *error_wrap(struct error *error, const char *format, ...) ERROR_MAKER(2, 3);
struct error *error_advise(struct error *error, const char *format, ...) ERROR_MAKER(2, 3);

/* As error_advise(), for a step that the user must take to get any further, ahead of any such that
 * it has. */
struct error *error_lead(struct error *error, const char *format, ...) ERROR_MAKER(2, 3);
/* The message for a user, with those steps first, on a line of their own. The caller frees it. */
char *error_text(const struct error *error);

void error_free(struct error *error);
