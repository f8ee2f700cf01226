/* What the fuzz harnesses share. Each fuzz_NAME.c is a program of its own. */
#pragma once

#include "base/cursor.h"
#include "callchain/batcher.h"
#include "export/export.h"
#include "probe/probe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Stops the run, so that libFuzzer keeps the input. */
void require(bool condition, const char *what);
void require_success(struct error *error);
/* Frees `error`. */
bool succeeded(struct error *error);

/* The path of a file that holds the input, until the next call. */
const char *input_as_file(const uint8_t *data, size_t size);
/* For the caller to free. It ends at the first NUL. */
char *input_as_text(const uint8_t *data, size_t size);
/* Reads every byte, so that the sanitizers check them. */
void touch(struct bytes bytes);

/* A probe on `main` of the program that $FUZZ_PROGRAM names, with the values argc, argv and name.
 * It is made once, and never freed. */
const struct probe *example_probe(void);
/* Resolves a well-formed definition, if the object allows it, and drops the result. */
void resolve_as_watch(struct object *object, const char *text);

void export_to_nowhere(struct session *session, enum format format, uint32_t event,
                       const struct report_options *options);
