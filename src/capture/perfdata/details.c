#include "capture/perfdata/details.h"

#include "capture/perfdata/encode.h"
#include "capture/perfdata/format.h"

/* Each part is its kind and its size in two halves of a word, and then that many bytes. */
enum detail_kind { DETAIL_SPAN = 1, DETAIL_LABEL, DETAIL_WAKER, DETAIL_SUBJECT };
enum { IS_UNFINISHED = 1, CONTINUES = 2, ENDS_THREAD = 4 };
enum { LABEL_BYTES_MAX = 400, WAKER_WORDS_MAX = 256 };

_Static_assert(128 + (LABEL_COUNT + 1) * (LABEL_BYTES_MAX + 40) + 8 * WAKER_WORDS_MAX <=
                   DETAILS_BYTES_MAX,
               "details may outgrow their room");

static size_t begin_part(struct buf *out, enum detail_kind kind)
{
    put_u32(out, kind);
    put_u32(out, 0);
    return out->length;
}

static void end_part(struct buf *out, size_t start)
{
    put_padding(out, start);
    uint32_t size = (uint32_t)(out->length - start);
    memcpy(out->data + start - sizeof size, &size, sizeof size);
}

static void put_span(struct buf *out, const struct span *span)
{
    size_t start = begin_part(out, DETAIL_SPAN);
    put_u64(out, span->start);
    put_u64(out, span->end);
    put_u32(out, span->samples);
    put_u32(out, span->is_unfinished * IS_UNFINISHED | span->continues * CONTINUES |
                     span->ends_thread * ENDS_THREAD);
    put_u32(out, (uint32_t)span->holder);
    put_u32(out, (uint32_t)span->waker_tid);
    end_part(out, start);
}

void details_encode(const struct sample_details *details, struct buf *out)
{
    put_u64(out, OWN_FIELDS_MAGIC);
    if (details->span.samples)
        put_span(out, &details->span);
    for (enum label label = 0; label < LABEL_COUNT; label++) {
        if (!details->labels.of[label])
            continue;
        size_t start = begin_part(out, DETAIL_LABEL);
        buf_printf(out, "%s%c%.*s%c", label_infos[label].name, 0, LABEL_BYTES_MAX,
                   interned_text(details->labels.of[label]), 0);
        end_part(out, start);
    }
    if (details->subject) {
        size_t start = begin_part(out, DETAIL_SUBJECT);
        buf_printf(out, "%.*s%c", LABEL_BYTES_MAX, details->subject, 0);
        end_part(out, start);
    }
    if (details->waker_chain.count) {
        size_t start = begin_part(out, DETAIL_WAKER);
        put_u64(out, (uint64_t)details->waker_pid);
        buf_add(out, details->waker_chain.data,
                8 * MIN(details->waker_chain.count, WAKER_WORDS_MAX));
        end_part(out, start);
    }
}

static void take_span(struct cursor *part, struct span *out)
{
    struct span span = {0};
    span.start = cursor_u64(part);
    span.end = cursor_u64(part);
    span.samples = cursor_u32(part);
    uint32_t flags = cursor_u32(part);
    span.is_unfinished = flags & IS_UNFINISHED;
    span.continues = flags & CONTINUES;
    span.ends_thread = flags & ENDS_THREAD;
    span.holder = (pid_t)cursor_u32(part);
    span.waker_tid = (pid_t)cursor_u32(part);
    if (!part->failed && span.start <= span.end && span.end <= TIME_UNPLACED)
        *out = span;
}

static void take_label(const struct cursor *part, struct labels *out)
{
    const char *name = (const char *)part->base;
    size_t length = strnlen(name, part->size);
    for (enum label label = 0; length < part->size && label < LABEL_COUNT; label++)
        if (label_infos[label].kind == LABEL_IS_TEXT &&
            !strncmp(name, label_infos[label].name, length + 1))
            out->of[label] = interned_number(
                intern_n(name + length + 1, MIN(part->size - length - 1, LABEL_BYTES_MAX)));
}

void details_decode(struct cursor *cursor, struct sample_details *out)
{
    *out = (struct sample_details){0};
    while (cursor_left(cursor)) {
        uint32_t kind = cursor_u32(cursor), size = cursor_u32(cursor);
        struct cursor part = cursor_over(cursor_take(cursor, size, 1), size, cursor->swap);
        if (cursor->failed)
            return;
        if (kind == DETAIL_SPAN) {
            take_span(&part, &out->span);
        } else if (kind == DETAIL_LABEL) {
            take_label(&part, &out->labels);
        } else if (kind == DETAIL_SUBJECT && size) {
            out->subject = intern_n((const char *)part.base, MIN(size, LABEL_BYTES_MAX));
        } else if (kind == DETAIL_WAKER && size >= 16 && !cursor->swap) {
            out->waker_pid = (pid_t)cursor_u64(&part);
            out->waker_chain = (struct words){part.base + 8, size / 8 - 1};
        }
    }
}
