/* Writing JSON. Commas are placed for the caller, and any bytes make a valid string. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

/* Start with {.out = buf}. Elements down to `line_depth` containers deep get a line each. */
struct json {
    struct buf *out;
    int line_depth;
    int depth;
    bool needs_comma;
};

/* `key` is NULL inside an array, and at the top. Ending the outermost container ends the line. */
void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_string(struct json *json, const char *key, const char *value); /* NULL is null */
void json_text(struct json *json, const char *key, const char *value, size_t length); /* NULs too */
void json_null(struct json *json, const char *key);
void json_int(struct json *json, const char *key, int64_t value);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_double(struct json *json, const char *key, double value);  /* null unless finite */
void json_amount(struct json *json, const char *key, double amount); /* rounded to be whole */
void json_bool(struct json *json, const char *key, bool value);
void json_address(struct json *json, const char *key, uint64_t value); /* "0x11a0" */
