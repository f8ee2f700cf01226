/* Putting into notes what is wrong with a recording that can still be read. */
#pragma once

#include "capture/perfdata/header.h"
#include "capture/perfdata/input.h"

/* What the reader passed over on its way. */
struct omissions {
    uint64_t damaged_records;
    bool has_aux_trace, is_misordered;
    bool was_short_of_buffers; /* which only piped or decompressed records need */
};

/* Once a file's header has been read. */
void damage_note_file(note_vec *notes, const struct perfdata_input *input,
                      const struct header *header, const struct data_section *data);
/* Once the stream of the file or pipe `name` has ended. */
void damage_note_stream(note_vec *notes, const char *name, const struct stream *stream,
                        const struct data_section *data);
/* Once all has been read. */
void damage_note_omissions(note_vec *notes, const struct perfdata_input *input,
                           const struct header *header, const struct omissions *omissions);
