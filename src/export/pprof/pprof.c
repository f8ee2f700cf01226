#include "export/pprof/pprof.h"

#include <math.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"

/* The field numbers of profile.proto, message by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_LINE };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };
enum { CHUNK_SIZE = 64 << 10, GZIP_WINDOW_BITS = 15 + 16, GZIP_MEMORY_LEVEL = 8 };

struct mapping_key {
    struct object *object;
    uint64_t start, limit, offset;
};

/* pprof gives the file to the function, not the line, so there is one for each file. */
struct function_key {
    const struct function *function;
    const char *file;
};

MAP_DEFINE(string_ids, const char *, uint64_t);
MAP_DEFINE(mapping_ids, struct mapping_key, uint64_t);
MAP_DEFINE(function_ids, struct function_key, uint64_t);

struct pprof {
    struct output *output;
    const struct selection *selection;
    z_stream gzip;
    struct buf profile; /* its fields may come in any order, so each is added when it is needed */
    struct string_ids strings;
    struct mapping_ids mappings;
    struct function_ids functions;
};

static void put_varint(struct buf *out, uint64_t value)
{
    uint8_t bytes[10];
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    buf_add(out, bytes, size);
}

static void put_number(struct buf *out, unsigned field, uint64_t value)
{
    if (value) {
        put_varint(out, field << 3 | WIRE_VARINT);
        put_varint(out, value);
    }
}

/* Frees `part`. */
static void put_part(struct buf *out, unsigned field, struct buf *part)
{
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, part->length);
    buf_add(out, buf_text(part), part->length);
    buf_free(part);
}

static void compress_gathered(struct pprof *pprof, int flush)
{
    z_stream *gzip = &pprof->gzip;
    gzip->next_in = (const Bytef *)pprof->profile.data;
    gzip->avail_in = (uInt)pprof->profile.length;
    do {
        Bytef chunk[CHUNK_SIZE];
        gzip->next_out = chunk;
        gzip->avail_out = sizeof chunk;
        deflate(gzip, flush);
        buf_add(&pprof->output->text, chunk, sizeof chunk - gzip->avail_out);
        output_flush(pprof->output);
    } while (!gzip->avail_out);
    buf_truncate(&pprof->profile, 0);
}

static void add_to_profile(struct pprof *pprof, unsigned field, struct buf *part)
{
    put_part(&pprof->profile, field, part);
    if (pprof->profile.length >= CHUNK_SIZE)
        compress_gathered(pprof, Z_NO_FLUSH);
}

static uint64_t string_id(struct pprof *pprof, const char *text)
{
    bool is_new;
    text = intern(text ? text : "");
    uint64_t *id = string_ids_insert(&pprof->strings, text, &is_new);
    if (is_new) {
        *id = pprof->strings.count - 1;
        struct buf safe = {0};
        text_add_safe(&safe, text);
        add_to_profile(pprof, PROFILE_STRING, &safe);
    }
    return *id;
}

static void add_value_type(struct pprof *pprof, unsigned field, const char *type, const char *unit)
{
    struct buf message = {0};
    put_number(&message, VALUE_TYPE, string_id(pprof, type));
    put_number(&message, VALUE_UNIT, string_id(pprof, unit));
    add_to_profile(pprof, field, &message);
}

static uint64_t build_id_string(struct pprof *pprof, struct object *object)
{
    struct build_id build_id = object_build_id(object);
    AUTO_FREE struct buf hex = {0};
    for (size_t i = 0; i < build_id.size; i++)
        buf_printf(&hex, "%02x", build_id.bytes[i]);
    return string_id(pprof, buf_text(&hex));
}

/* 0 for a location that has no code. */
static uint64_t mapping_id(struct pprof *pprof, const struct location *place)
{
    if (place->mapping_start.v >= place->mapping_end.v)
        return 0;
    struct mapping_key key = {place->object, place->mapping_start.v, place->mapping_end.v, 0};
    if (place->object->kind == OBJECT_FILE)
        key.offset = place->offset.v - (place->address.v - key.start);
    uint64_t *id = mapping_ids_insert(&pprof->mappings, key, NULL);
    if (*id)
        return *id;
    *id = pprof->mappings.count;
    struct buf message = {0};
    put_number(&message, MAPPING_ID, *id);
    put_number(&message, MAPPING_START, key.start);
    put_number(&message, MAPPING_LIMIT, key.limit);
    put_number(&message, MAPPING_OFFSET, key.offset);
    put_number(&message, MAPPING_FILE, string_id(pprof, place->object->path));
    put_number(&message, MAPPING_BUILD_ID, build_id_string(pprof, place->object));
    /* These tell pprof not to look the addresses up again. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        put_number(&message, field, true);
    add_to_profile(pprof, PROFILE_MAPPING, &message);
    return *id;
}

static uint64_t function_id(struct pprof *pprof, const struct frame *frame)
{
    const struct function *function = frame->function;
    struct function_key key = {function, frame->file ? frame->file : function->file};
    uint64_t *id = function_ids_insert(&pprof->functions, key, NULL);
    if (*id)
        return *id;
    *id = pprof->functions.count;
    struct buf message = {0};
    put_number(&message, FUNCTION_ID, *id);
    put_number(&message, FUNCTION_NAME, string_id(pprof, function->name));
    put_number(&message, FUNCTION_SYSTEM_NAME, string_id(pprof, function->linkage_name));
    put_number(&message, FUNCTION_FILE, string_id(pprof, key.file));
    put_number(&message, FUNCTION_LINE, key.file == function->file ? function->line : 0);
    add_to_profile(pprof, PROFILE_FUNCTION, &message);
    return *id;
}

static const struct location *place_of(const struct pprof *pprof, location_id location)
{
    return &pprof->selection->profile->locations->places.items[location];
}

static void add_location(struct pprof *pprof, location_id location)
{
    const struct location *place = place_of(pprof, location);
    struct buf message = {0};
    put_number(&message, LOCATION_ID, (uint64_t)location + 1);
    put_number(&message, LOCATION_MAPPING, mapping_id(pprof, place));
    put_number(&message, LOCATION_ADDRESS,
               place->address.v - (place->is_return && place->address.v > place->mapping_start.v));
    struct frame_list frames = selection_frames(pprof->selection, location);
    for (uint32_t i = 0; i < frames.count; i++) {
        struct buf line = {0};
        put_number(&line, LINE_FUNCTION, function_id(pprof, &frames.items[i]));
        put_number(&line, LINE_NUMBER, frames.items[i].line);
        put_part(&message, LOCATION_LINE, &line);
    }
    add_to_profile(pprof, PROFILE_LOCATION, &message);
}

static void add_locations(struct pprof *pprof)
{
    const struct selection *selection = pprof->selection;
    /* pprof takes the first mapping for the program. */
    vec_each (node, &selection->nodes) {
        const struct location *place = place_of(pprof, node->location);
        if (place->object->kind == OBJECT_FILE && !strstr(place->object->name, ".so") &&
            mapping_id(pprof, place))
            break;
    }
    AUTO_FREE bool *is_added = xcalloc(selection->location_count, sizeof *is_added);
    vec_each (node, &selection->nodes) {
        if (!is_added[node->location])
            add_location(pprof, node->location);
        is_added[node->location] = true;
    }
}

static void put_label(struct pprof *pprof, struct buf *out, const char *key, unsigned field,
                      uint64_t value)
{
    struct buf label = {0};
    put_number(&label, LABEL_KEY, string_id(pprof, key));
    put_number(&label, field, value);
    put_part(out, SAMPLE_LABEL, &label);
}

static uint64_t whole_value(double value)
{
    return value < (double)INT64_MAX ? (uint64_t)llround(value) : INT64_MAX;
}

static void add_sample(struct pprof *pprof, uint32_t leaf, const struct buf *labels)
{
    const struct selection_node *nodes = pprof->selection->nodes.items;
    struct weight self = selection_self(pprof->selection, leaf);
    if (self.samples <= 0)
        return;
    struct buf message = {0}, packed = {0};
    for (uint32_t node = leaf; node != NO_NODE; node = nodes[node].parent)
        put_varint(&packed, (uint64_t)nodes[node].location + 1);
    put_part(&message, SAMPLE_LOCATIONS, &packed);
    put_varint(&packed, whole_value(self.samples));
    put_varint(&packed, whole_value(self.period));
    put_part(&message, SAMPLE_VALUES, &packed);
    buf_add(&message, buf_text(labels), labels->length);
    add_to_profile(pprof, PROFILE_SAMPLE, &message);
    output_reach(pprof->output, leaf, (double)pprof->selection->nodes.count);
}

static void add_samples(struct pprof *pprof, const struct selection_group *group)
{
    AUTO_FREE struct buf labels = {0};
    for (enum label label = 0; label < LABEL_COUNT; label++) {
        const struct label_info *info = &label_infos[label];
        bool is_of_waits = label == LABEL_STATE || label == LABEL_WAKER;
        label_value value = is_of_waits && !selection_event(pprof->selection)->is_elapsed
                                ? 0
                                : group->labels.of[label];
        if (value && info->kind == LABEL_IS_TEXT)
            put_label(pprof, &labels, info->name, LABEL_TEXT,
                      string_id(pprof, interned_text(value)));
        else if (label_number(value) > 0)
            put_label(pprof, &labels, info->name, LABEL_NUMBER, (uint64_t)label_number(value));
    }
    for (uint32_t node = group->first; node < group->end && !pprof->output->failure; node++)
        add_sample(pprof, node, &labels);
}

static void add_summary(struct pprof *pprof)
{
    const struct selection *selection = pprof->selection;
    const struct profile *profile = selection->profile;
    const struct profile_event *event = selection_event(selection);
    /* Stores know time on the CPU by this name, and the two values' names must differ. */
    const char *type = event->unit == UNIT_NANOSECONDS && !event->is_elapsed ? "cpu"
                       : strcmp(event->name, "samples")                      ? event->name
                                                                             : "weight";
    const char *unit = unit_infos[event->unit].name;
    add_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    add_value_type(pprof, PROFILE_SAMPLE_TYPE, type, unit);
    add_value_type(pprof, PROFILE_PERIOD_TYPE, type, unit);
    if (selection->total.samples > 0)
        put_number(&pprof->profile, PROFILE_PERIOD,
                   whole_value(selection->total.period / selection->total.samples));
    put_number(&pprof->profile, PROFILE_DURATION, profile->span.end - profile->span.start);
}

struct error *export_pprof(struct output *output, const struct selection *selection)
{
    struct pprof pprof = {.output = output, .selection = selection};
    if (deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return error_new("cannot start zlib, for lack of memory");
    string_id(&pprof, ""); /* must be the first */
    add_summary(&pprof);
    add_locations(&pprof);
    vec_each (group, &selection->groups)
        add_samples(&pprof, group);
    compress_gathered(&pprof, Z_FINISH);
    deflateEnd(&pprof.gzip);
    buf_free(&pprof.profile);
    string_ids_free(&pprof.strings);
    mapping_ids_free(&pprof.mappings);
    function_ids_free(&pprof.functions);
    return NULL;
}
