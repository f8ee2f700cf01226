#include "callchain/batch.h"

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    vec_free(&batch->locations);
    vec_free(&batch->contexts);
    vec_free(&batch->samples);
    vec_free(&batch->frames);
    vec_free(&batch->repeats);
    vec_each (attachment, &batch->attachments)
        (*attachment)->free(*attachment);
    vec_free(&batch->attachments);
    vec_free(&batch->spans);
    vec_free(&batch->wakings);
    vec_free(&batch->waking_frames);
    vec_free(&batch->tasks);
    vec_free(&batch->losses);
    vec_free(&batch->coverage);
    vec_free(&batch->notes);
    free(batch);
}
