/* One record, on the heap, where a read past its end shows as it cannot in a mapped file. Whatever
 * decodes must survive the encoder. The input is a byte for the order, an attr, and the record. */
#include "capture/perf/decode.h"
#include "capture/perfdata/encode.h"
#include "harness.h"

static void check_round_trip(const struct perf_event_attr *attr, const struct record *record)
{
    struct source_info info = {.events = {&(struct source_event){.attr = *attr}, 1, 1}};
    struct encoder encoder;
    encoder_init(&encoder, &info, true);
    struct buf encoded = {0};
    encode_record(&encoder, record, &encoded);
    require(encoded.length % 8 == 0 && encoded.length <= UINT16_MAX, "its size is legal");

    struct decoder *decoder = decoder_new(false);
    decoder_add_event(decoder, &encoder.events.items[0].attr);
    struct bytes raw = {(uint8_t *)encoded.data, encoded.length};
    struct record again;
    require(decoder_decode(decoder, raw, &again) == DECODED_RECORD, "it decodes again");
    require(again.kind == record->kind && again.time == record->time &&
                again.time == decoder_time(decoder, raw),
            "it keeps its kind and time");
    if (record->kind == RECORD_SAMPLE)
        require(again.sample.period == record->sample.period &&
                    again.sample.chain.count == record->sample.chain.count,
                "a sample keeps its period and chain");
    decoder_free(decoder);
    buf_free(&encoded);
    encoder_free(&encoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { RECORD_START = 1 + ENCODED_ATTR_SIZE, RECORD_MAX = 32 << 10 };
    if (size < RECORD_START || size > RECORD_MAX)
        return 0;
    struct perf_event_attr attr = {0};
    memcpy(&attr, data + 1, MIN(sizeof attr, ENCODED_ATTR_SIZE));
    struct bytes raw = {data + RECORD_START, size - RECORD_START};
    struct decoder *decoder = decoder_new(data[0] & 1);
    decoder_add_event(decoder, &attr);
    decoder_time(decoder, raw);
    struct record record;
    for (bool has = decoder_decode(decoder, raw, &record) == DECODED_RECORD; has;
         has = decoder_next_member(decoder, &record))
        check_round_trip(&attr, &record);
    struct deferred_chain deferred;
    if (decoder_decode_deferred(decoder, raw, &deferred))
        touch((struct bytes){deferred.chain.data, 8 * deferred.chain.count});
    decoder_free(decoder);
    return 0;
}
