/* Opening whatever the user named as a recording, up to its magic number. */
#pragma once

#include "base/vec.h"
#include "capture/perfdata/block.h"

struct input_file {
    const char *name; /* interned, for messages */
    struct block *block;
};

struct perfdata_input {
    const char *name;
    uint64_t written_at; /* when the newest file was last written; 0 for a pipe */
    bool swap;
    bool is_pipe_mode; /* the header is 16 bytes, and the rest comes as records */
    int pipe;          /* with those 16 bytes read; -1 if there are files */
    /* The one with the header, then the bare records of a directory's other files. */
    VEC(struct input_file) files;
};

/* See perfdata_open(). Close the input even if this fails. */
MUST_CHECK struct error *input_open(struct perfdata_input *input, const char *path, bool force);
void input_close(struct perfdata_input *input);

/* Whether `start` begins a recording, or a binary format that input_open() refuses by name. */
bool input_has_known_magic(struct bytes start);
