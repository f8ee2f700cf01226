#include "capture/perfdata/damage.h"

#include <inttypes.h>

#define ADVICE_RECORD_AGAIN "copy the file again, or record again"

void damage_note_stream(note_vec *notes, const char *name, const struct stream *stream,
                        const struct data_section *data)
{
    uint64_t position = stream->position;
    switch (stream->fault) {
    case FAULT_NONE:
        break;
    case FAULT_TORN:
        if (!data->is_unfinished && !data->is_cut_short)
            notes_add(notes, "truncated-recording", NULL, ADVICE_RECORD_AGAIN,
                      "%s is truncated inside a record; every whole record was read", name);
        break;
    case FAULT_TEXT:
        notes_add(notes, "damaged-recording", NULL,
                  "keep the recorder's stderr and the program's output out of the recording",
                  "%s has text instead of records at byte %" PRIu64 "; the rest was not read", name,
                  position);
        break;
    case FAULT_SIZE:
    case FAULT_ZSTD:
        notes_add(notes, "damaged-recording", NULL, ADVICE_RECORD_AGAIN,
                  "%s is damaged near byte %" PRIu64 "; the rest was not read", name, position);
        break;
    case FAULT_BOMB:
        notes_add(notes, "damaged-recording", NULL, "record without -z",
                  "%s unpacks to thousands of times its size; the rest was not read", name);
        break;
    case FAULT_READ:
        notes_add(notes, "truncated-recording", NULL, ADVICE_RECORD_AGAIN,
                  "reading %s failed at byte %" PRIu64 ": %s", name, position,
                  strerror(stream->read_errno));
        break;
    }
}

void damage_note_file(note_vec *notes, const struct perfdata_input *input,
                      const struct header *header, const struct data_section *data)
{
    const char *name = input->name;
    if (header_has_feature(header, FEATURE_DIRECTORY) && input->files.count == 1)
        notes_add(notes, "truncated-recording", NULL,
                  "name the whole directory, with its files data.0, data.1 and so on",
                  "%s is only the head of a recording by `perf record --threads`", name);
    if (data->is_unfinished)
        notes_add(notes, "unfinished-recording", NULL,
                  "end the recorder with Ctrl-C, not SIGKILL, and wait for it to finish",
                  "%s is unfinished (data size 0): its recorder was killed or still runs; every "
                  "whole record was read, but there is no table of build ids",
                  name);
    if (data->is_cut_short)
        notes_add(
            notes, "truncated-recording", NULL, ADVICE_RECORD_AGAIN,
            "%s is truncated; every whole record was read, but its table of build ids is lost",
            name);
    if (data->lacks_features)
        notes_add(notes, "truncated-recording", NULL, ADVICE_RECORD_AGAIN,
                  "%s is truncated after its records; build ids and event names may be missing",
                  name);
}

void damage_note_omissions(note_vec *notes, const struct perfdata_input *input,
                           const struct header *header, const struct omissions *omissions)
{
    const char *name = input->name;
    if (omissions->damaged_records)
        notes_add(notes, "damaged-recording", NULL, ADVICE_RECORD_AGAIN,
                  "%s has damaged records, which were skipped: %" PRIu64, name,
                  omissions->damaged_records);
    if (omissions->has_aux_trace)
        notes_add(notes, "aux-trace", NULL,
                  "turn it into samples with `perf inject --itrace=i100us --strip`",
                  "%s has AUX trace data, such as Intel PT, which was skipped", name);
    if (omissions->is_misordered)
        notes_add(notes, "unordered-recording", NULL,
                  omissions->was_short_of_buffers ? "record to a file, without -z"
                                                  : "record for a shorter time",
                  "%s is too far out of time order to sort in memory, so some samples may have "
                  "met the wrong mappings",
                  name);
    if (header_has_feature(header, FEATURE_STAT))
        notes_add(notes, "no-samples", NULL, "read it with `perf stat report`",
                  "%s holds the counts of `perf stat record`, not samples", name);
    vec_each (file, &input->files)
        if (file_map_was_truncated(&file->block->map))
            notes_add(notes, "truncated-recording", NULL, "wait until its writer has finished",
                      "%s was truncated while it was being read", file->name);
}
