#include "capture/perfdata/preamble.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/events/tracefs.h"
#include "version.h"

enum { FORMAT_SIZE_MAX = 1 << 20 };

static void put_string(struct buf *out, const char *text)
{
    size_t length = strlen(text), room = (length + 64) / 64 * 64;
    put_u32(out, (uint32_t)room);
    buf_add(out, text, length);
    buf_repeat(out, 0, room - length);
}

static void put_with_nul(struct buf *out, const char *text)
{
    buf_add(out, text, strlen(text) + 1);
}

/* Takes over `path`. */
static struct error *put_tracefs_file(struct buf *out, char *path)
{
    AUTO_FREE struct buf text = {0};
    struct error *error = file_read(path, FORMAT_SIZE_MAX, &text);
    put_u64(out, text.length);
    buf_add(out, buf_text(&text), text.length);
    free(path);
    return error;
}

/* Each tracepoint is written as a system of its own, which readers do not mind. */
static struct error *put_tracepoint(struct buf *out, const char *root, const char *name)
{
    int group = (int)strcspn(name, ":");
    const char *event = name + group + (name[group] == ':');
    int length = (int)strcspn(event, ":#"); /* a namesake has its modifiers or a number */
    buf_add(out, name, (size_t)group);
    buf_putc(out, 0);
    put_u32(out, 1);
    return put_tracefs_file(
        out, xasprintf("%s/events/%.*s/%.*s/format", root, group, name, length, event));
}

/* perf refuses a recording of tracepoints that lacks their formats. */
static struct error *put_tracing_data(struct buf *out, const struct encoder *encoder)
{
    uint32_t count = 0;
    vec_each (event, &encoder->events)
        count += event->attr.type == PERF_TYPE_TRACEPOINT;
    if (!count)
        return NULL;
    const char *root;
    struct error *error = tracefs_locate(&root);
    put_with_nul(out, "\027\010\104tracing0.6");
    buf_putc(out, 0); /* little-endian */
    buf_putc(out, sizeof(long));
    put_u32(out, (uint32_t)getpagesize());
    static const char *const headers[] = {"header_page", "header_event"};
    for (size_t i = 0; !error && i < COUNT_OF(headers); i++) {
        put_with_nul(out, headers[i]);
        error = put_tracefs_file(out, xasprintf("%s/events/%s", root, headers[i]));
    }
    put_u32(out, 0); /* none of ftrace's own formats */
    put_u32(out, count);
    vec_each (event, &encoder->events)
        if (!error && event->attr.type == PERF_TYPE_TRACEPOINT)
            error = put_tracepoint(out, root, event->name);
    buf_repeat(out, 0, 4 + 4 + 8); /* no kernel symbols, printk formats or command lines */
    put_padding(out, 0);
    return error ? error_wrap(error, "cannot record the formats of tracepoints") : NULL;
}

static void put_event_names(struct buf *out, const struct encoder *encoder)
{
    put_u32(out, (uint32_t)encoder->events.count);
    put_u32(out, ENCODED_ATTR_SIZE);
    for (size_t i = 0; i < encoder->events.count; i++) {
        encode_attr(&encoder->events.items[i].attr, out);
        put_u32(out, 1);
        put_string(out, encoder->events.items[i].name);
        put_u64(out, encoded_id(i));
    }
}

static void put_command_line(struct buf *out, char *const *words)
{
    uint32_t count = 0;
    while (words[count])
        count++;
    put_u32(out, count);
    for (uint32_t i = 0; i < count; i++)
        put_string(out, words[i]);
}

static void describe_machine(struct buf *of, const struct source_info *info)
{
    struct utsname here = {0};
    uname(&here);
    put_string(&of[FEATURE_HOSTNAME], info->hostname ? info->hostname : here.nodename);
    put_string(&of[FEATURE_OS_RELEASE], info->kernel_release ? info->kernel_release : here.release);
    put_string(&of[FEATURE_ARCH], info->machine ? info->machine : here.machine);
    put_u32(&of[FEATURE_CPU_COUNT], (uint32_t)get_nprocs_conf());
    put_u32(&of[FEATURE_CPU_COUNT], (uint32_t)get_nprocs());
    put_u64(&of[FEATURE_TOTAL_MEMORY], (uint64_t)get_phys_pages() * (uint64_t)getpagesize() / 1024);
}

struct error *feature_bodies_init(struct feature_bodies *features, const struct source_info *info,
                                  const struct encoder *encoder,
                                  const struct writer_options *options)
{
    *features = (struct feature_bodies){0};
    describe_machine(features->of, info);
    put_string(&features->of[FEATURE_VERSION], "hotline " HOTLINE_VERSION);
    if (options->command_line)
        put_command_line(&features->of[FEATURE_COMMAND_LINE], options->command_line);
    put_event_names(&features->of[FEATURE_EVENT_DESCRIPTION], encoder);
    return put_tracing_data(&features->of[FEATURE_TRACING_DATA], encoder);
}

void feature_bodies_set_compression(struct feature_bodies *features, int level, uint32_t ratio,
                                    uint32_t unpacked_max)
{
    const uint32_t fields[] = {0, COMPRESSION_ZSTD, (uint32_t)level, ratio, unpacked_max};
    buf_truncate(&features->of[FEATURE_COMPRESSED], 0);
    buf_add(&features->of[FEATURE_COMPRESSED], fields, sizeof fields);
}

void feature_bodies_free(struct feature_bodies *features)
{
    for (size_t feature = 0; feature < WRITTEN_FEATURES; feature++)
        buf_free(&features->of[feature]);
}

void preamble_of_pipe(const struct encoder *encoder, const struct feature_bodies *features,
                      struct buf *out)
{
    put_u64(out, PERFDATA_MAGIC);
    put_u64(out, PIPE_HEADER_SIZE);
    for (size_t i = 0; i < encoder->events.count; i++) {
        size_t start = encode_begin(out, TYPE_ATTR, 0);
        encode_attr(&encoder->events.items[i].attr, out);
        put_u64(out, encoded_id(i));
        encode_end(out, start);
    }
    for (size_t feature = FEATURE_HOSTNAME; feature < WRITTEN_FEATURES; feature++) {
        const struct buf *body = &features->of[feature];
        if (!body->length || body->length > RECORD_SIZE_MAX - 32)
            continue;
        size_t start = encode_begin(out, TYPE_FEATURE, 0);
        put_u64(out, feature);
        buf_add(out, body->data, body->length);
        put_padding(out, start);
        encode_end(out, start);
    }
    const struct buf *tracing = &features->of[FEATURE_TRACING_DATA];
    if (tracing->length) {
        size_t start = encode_begin(out, TYPE_TRACING_DATA, 0);
        put_u32(out, (uint32_t)tracing->length);
        encode_end(out, start);
        buf_add(out, tracing->data, tracing->length);
    }
}

static void put_section(struct buf *out, uint64_t offset, uint64_t size)
{
    put_u64(out, offset);
    put_u64(out, size);
}

static uint64_t feature_bits(const struct feature_bodies *features)
{
    uint64_t bits = 0;
    for (size_t feature = 0; feature < WRITTEN_FEATURES; feature++)
        bits |= (uint64_t)(features->of[feature].length > 0) << feature;
    return bits;
}

void preamble_of_file(const struct encoder *encoder, const struct feature_bodies *features,
                      uint64_t data_size, struct buf *out)
{
    const size_t count = encoder->events.count, stride = ENCODED_ATTR_SIZE + SECTION_SIZE;
    const size_t ids = FILE_HEADER_SIZE, attrs = ids + 8 * count, data = attrs + stride * count;
    put_u64(out, PERFDATA_MAGIC);
    put_u64(out, FILE_HEADER_SIZE);
    put_u64(out, stride);
    put_section(out, attrs, stride * count);
    put_section(out, data, data_size);
    put_section(out, 0, 0); /* event types, long disused */
    put_u64(out, feature_bits(features));
    buf_repeat(out, 0, (FEATURE_BITS - 64) / 8);
    for (size_t i = 0; i < count; i++)
        put_u64(out, encoded_id(i));
    for (size_t i = 0; i < count; i++) {
        encode_attr(&encoder->events.items[i].attr, out);
        put_section(out, ids + 8 * i, 8);
    }
}

void feature_sections(const struct feature_bodies *features, uint64_t offset, struct buf *out)
{
    offset += SECTION_SIZE * (uint64_t)__builtin_popcountll(feature_bits(features));
    for (size_t feature = 0; feature < WRITTEN_FEATURES; feature++) {
        if (features->of[feature].length)
            put_section(out, offset, features->of[feature].length);
        offset += features->of[feature].length;
    }
    for (size_t feature = 0; feature < WRITTEN_FEATURES; feature++)
        buf_add(out, buf_text(&features->of[feature]), features->of[feature].length);
}
