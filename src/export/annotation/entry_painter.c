#include "export/annotation/entry_painter.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/shorten.h"
#include "base/text.h"

enum { MNEMONIC_WIDTH = 6, SHORT_TEXT = 64, ACCESS_COLUMN = 32 };

static void put(const struct entry_painter *painter, enum colour_set set, const char *text)
{
    painter->put(painter->sink, set, text);
}

/* For numbers and padding: the result is cut at SHORT_TEXT bytes. */
PRINTF_LIKE(3, 4)
static void put_format(const struct entry_painter *painter, enum colour_set set, const char *format,
                       ...)
{
    char text[SHORT_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put(painter, set, text);
}

static void put_spaces(const struct entry_painter *painter, int count)
{
    char text[SHORT_TEXT];
    size_t length = (size_t)MIN(MAX(count, 0), SHORT_TEXT - 1);
    memset(text, ' ', length);
    text[length] = '\0';
    put(painter, SET_NORMAL, text);
}

static const char *glyph(const struct entry_painter *painter, const char *fine, const char *ascii)
{
    return painter->is_ascii ? ascii : fine;
}

static void put_name(const struct entry_painter *painter, enum colour_set set, const char *name)
{
    AUTO_FREE struct buf text = {0};
    shorten_name(&text, name, painter->name_width, glyph(painter, "…", "..."));
    put(painter, set, buf_text(&text));
}

static uint64_t shown_address(const struct entry_painter *painter,
                              const struct listing_instruction *instruction)
{
    uint64_t base = painter->listing->parts.items[instruction->part].base.v;
    return instruction->address.v - (painter->options->show_offsets ? base : 0);
}

void entry_painter_measure(struct entry_painter *painter)
{
    const struct listing *listing = painter->listing;
    uint64_t address = 0;
    uint32_t number = 0, size = 0;
    vec_each (line, &listing->lines)
        number = MAX(number, line->number);
    vec_each (instruction, &listing->instructions) {
        address = MAX(address, shown_address(painter, instruction));
        size = MAX(size, instruction->size);
    }
    /* A few lines may follow the last that has code. */
    painter->number_width =
        number ? MAX(snprintf(NULL, 0, "%" PRIu64, (uint64_t)number + 40), 4) : 0;
    painter->address_width =
        snprintf(NULL, 0, "%" PRIx64, address) + painter->options->show_offsets;
    painter->label_width =
        listing->label_count ? snprintf(NULL, 0, "L%u ", listing->label_count) : 0;
    painter->bytes_width = 3 * (int)size;
}

void listing_add_place(struct buf *out, const struct listing *listing, struct listing_line line,
                       bool full_path)
{
    const struct source_file *source = listing_source(listing, line);
    if (source)
        buf_printf(out, "%s:%u", full_path ? source->name : path_base_name(source->name),
                   line.number);
    else
        buf_puts(out, "(no line)");
}

void entry_paint_number(const struct entry_painter *painter, const struct listing_entry *entry)
{
    const struct source_file *source = listing_source(painter->listing, entry->line);
    bool is_stale = source && source->state == SOURCE_STALE;
    if (entry->kind == ENTRY_LINE && entry->line.number)
        put_format(painter,
                   is_stale                    ? SET_WARNING
                   : entry->origin == NO_INDEX ? SET_DIM
                                               : SET_NORMAL,
                   "%*u", painter->number_width, entry->line.number);
    else
        put_spaces(painter, painter->number_width);
}

static enum arrow_piece long_piece(const struct entry_painter *painter, uint32_t index)
{
    if (painter->long_jump == NO_INDEX)
        return ARROW_NONE;
    uint32_t to = painter->listing->instructions.items[painter->long_jump].jump;
    uint32_t top = MIN(to, painter->long_jump), bottom = MAX(to, painter->long_jump);
    if (index < top || index > bottom || top == bottom)
        return ARROW_NONE;
    return index == top ? ARROW_TOP : index == bottom ? ARROW_BOTTOM : ARROW_THROUGH;
}

static const char *arrow_head(const struct entry_painter *painter, uint32_t index, bool has_corner)
{
    const struct listing_instruction *instruction = &painter->listing->instructions.items[index];
    bool is_drawn =
        painter->in_address_order && (instruction->has_arrow || index == painter->long_jump);
    if (instruction->jump != NO_INDEX && !is_drawn)
        return instruction->jump <= index ? glyph(painter, "↑", "^") : glyph(painter, "↓", "v");
    if (instruction->label)
        return glyph(painter, "→", ">");
    return has_corner ? glyph(painter, "─", "-") : " ";
}

void entry_paint_gutter(const struct entry_painter *painter, const struct listing_entry *entry)
{
    static const char *const pieces[2][2][4] = {
        {{" ", "┌", "│", "└"}, {"─", "┬", "┼", "┴"}},
        {{" ", ",", "|", "`"}, {"-", "+", "|", "+"}},
    };
    if (entry->instruction == NO_INDEX)
        return;
    const struct listing_instruction *instruction =
        &painter->listing->instructions.items[entry->instruction];
    unsigned lanes = painter->listing->lane_count;
    char text[SHORT_TEXT], *end = text;
    bool has_corner = false;
    for (unsigned lane = painter->in_address_order ? lanes + painter->has_long_lane : 0; lane--;) {
        enum arrow_piece piece =
            lane == lanes ? long_piece(painter, entry->instruction) : instruction->arrows[lane];
        if (entry->kind != ENTRY_INSTRUCTION) /* a row above the instruction */
            piece = piece == ARROW_THROUGH || piece == ARROW_BOTTOM ? ARROW_THROUGH : ARROW_NONE;
        end = stpcpy(end, pieces[painter->is_ascii][has_corner][piece]);
        has_corner |= piece == ARROW_TOP || piece == ARROW_BOTTOM;
    }
    bool is_instruction = entry->kind == ENTRY_INSTRUCTION;
    stpcpy(stpcpy(end, is_instruction ? arrow_head(painter, entry->instruction, has_corner) : " "),
           " ");
    put(painter, SET_JUMP_ARROWS, text);
}

static void paint_address(const struct entry_painter *painter,
                          const struct listing_instruction *instruction, int width, const char *end)
{
    uint64_t address = shown_address(painter, instruction);
    if (!painter->options->show_offsets) {
        put_format(painter, SET_ADDR, "%*" PRIx64 "%s", width, address, end);
        return;
    }
    char text[24];
    snprintf(text, sizeof text, "+%" PRIx64, address);
    put_format(painter, SET_ADDR, "%*s%s", width, text, end);
}

static void paint_target(const struct entry_painter *painter,
                         const struct listing_instruction *instruction)
{
    const struct listing_instruction *to =
        instruction->jump == NO_INDEX ? NULL
                                      : &painter->listing->instructions.items[instruction->jump];
    if (to && to->address.v == instruction->target.v && !instruction->target_name)
        paint_address(painter, to, 0, "");
    else
        put_format(painter, SET_ADDR, "%" PRIx64, instruction->target.v);
    if (to)
        put_format(painter, SET_LABEL, " L%u", to->label);
    if (instruction->target_name) {
        put(painter, SET_LABEL, " <");
        put_name(painter, SET_LABEL, instruction->target_name);
        put(painter, SET_LABEL, ">");
    }
}

static void paint_bytes(const struct entry_painter *painter,
                        const struct listing_instruction *instruction)
{
    char text[SHORT_TEXT] = "";
    for (size_t i = 0; i < instruction->size && 3 * i + 3 < sizeof text; i++)
        snprintf(text + 3 * i, 4, "%02x ", instruction->bytes[i]);
    put_format(painter, SET_DIM, "%-*s", painter->bytes_width, text);
}

/* The expression, or else the type and the member; nothing for a value of which no more is known.
 */
static void add_access(const struct entry_painter *painter, struct buf *out,
                       const struct memory_access *access)
{
    if (access && access->expression)
        buf_puts(out, access->expression);
    else if (access && (access->field || access->offset))
        touched_add(out, touched_of(access), true, painter->name_width, glyph(painter, "…", "..."));
}

/* Where there is too little room, its end says the most. `used` is the width of the instruction. */
static void paint_access(const struct entry_painter *painter, const char *text, bool is_expression,
                         int used)
{
    int width = (int)text_width(text), gap = MAX(ACCESS_COLUMN - used, 2);
    int left = painter->room - painter->address_width - 2 - painter->label_width - used -
               (painter->options->show_bytes ? painter->bytes_width : 0);
    const char *shown = text;
    if (painter->room) {
        gap = MAX(MIN(gap, left - width), 1);
        while (left - gap > 1 && (int)text_width(shown) + (shown != text) > left - gap)
            text_decode(&shown);
    }
    put_spaces(painter, gap);
    put(painter, SET_DIM, shown == text ? "" : glyph(painter, "…", "<"));
    put(painter, is_expression ? SET_PROBE_VALUE : SET_DIM, shown);
}

static void paint_instruction(const struct entry_painter *painter, uint32_t index)
{
    const struct listing_instruction *instruction = &painter->listing->instructions.items[index];
    paint_address(painter, instruction, painter->address_width, ":");
    if (instruction->label)
        put_format(painter, SET_LABEL, " L%-*u", painter->label_width - 1, instruction->label);
    else
        put_spaces(painter, 1 + painter->label_width);
    if (painter->options->show_bytes)
        paint_bytes(painter, instruction);

    const char *whole = instruction->text, *space = strchr(whole, ' ');
    char text[INSTRUCTION_TEXT_MAX + MNEMONIC_WIDTH];
    if (space) {
        const char *end = instruction->has_target ? strrchr(whole, ' ') + 1 : strchr(whole, '\0');
        snprintf(text, sizeof text, "%-*.*s%.*s", MNEMONIC_WIDTH, (int)(space - whole), whole,
                 (int)(end - space), space);
    }
    put(painter, instruction->flow == FLOW_INVALID ? SET_WARNING : SET_CODE, space ? text : whole);
    if (instruction->has_target)
        paint_target(painter, instruction);
    const struct memory_access *access = listing_access(painter->accesses, index);
    AUTO_FREE struct buf touched = {0};
    add_access(painter, &touched, access);
    if (touched.length) {
        paint_access(painter, buf_text(&touched), access->expression,
                     (int)strlen(space ? text : whole));
    } else if (instruction->data_name) {
        put(painter, SET_DIM, painter->listing->arch == ARCH_AARCH64 ? "  // " : "  # ");
        put_name(painter, SET_LABEL, instruction->data_name);
    }
}

static void paint_source(const struct entry_painter *painter, struct listing_line line,
                         const char *text)
{
    static const enum colour_set sets[] = {[TOKEN_PLAIN] = SET_NORMAL,
                                           [TOKEN_KEYWORD] = SET_SOURCE_KEYWORD,
                                           [TOKEN_LITERAL] = SET_SOURCE_STRING,
                                           [TOKEN_COMMENT] = SET_SOURCE_COMMENT};
    const struct listing_file *file = &painter->listing->files.items[line.file];
    struct highlighter highlighter = {file->language, text,
                                      file->starts_in_comment[line.number - 1]};
    AUTO_FREE struct buf piece = {0};
    enum token_kind kind = TOKEN_PLAIN;
    for (struct token token; highlighter_next(&highlighter, &token); kind = token.kind) {
        if (token.kind != kind && piece.length) {
            put(painter, sets[kind], buf_text(&piece));
            buf_truncate(&piece, 0);
        }
        buf_add(&piece, token.text, token.length);
    }
    put(painter, sets[kind], buf_text(&piece));
}

static void paint_place(const struct entry_painter *painter, struct listing_line line)
{
    AUTO_FREE struct buf place = {0};
    listing_add_place(&place, painter->listing, line, painter->options->full_paths);
    put(painter, SET_DIM, buf_text(&place));
}

static void paint_line(const struct entry_painter *painter, const struct listing_entry *entry)
{
    const struct listing *listing = painter->listing;
    const struct source_file *source = listing_source(listing, entry->line);
    const char *text = source ? source_file_line(source, entry->line.number) : NULL;
    const struct listing_origin *origin =
        entry->origin == NO_INDEX ? NULL : &listing->origins.items[entry->origin];
    bool is_nested = painter->in_address_order && origin && origin->parent != NO_INDEX;
    if (is_nested)
        put(painter, SET_INLINED, glyph(painter, "↳ ", "> "));
    if (text)
        text += MIN(strspn(text, " "), painter->in_address_order ? SIZE_MAX : painter->indentation);
    if (text && painter->costs && costs_is_repeat(painter->costs, entry->cost))
        put(painter, SET_DIM, text);
    else if (text)
        paint_source(painter, entry->line, text);
    else
        paint_place(painter, entry->line);

    if (text && painter->in_address_order && entry->line.file != 0) {
        put(painter, SET_DIM, "  ");
        paint_place(painter, entry->line);
    }
    if (is_nested) {
        put(painter, SET_DIM, "  in ");
        put_name(painter, SET_INLINED, origin->function->name);
    }
    if (!painter->in_address_order && origin && origin->has_callees)
        put(painter, SET_INLINED, glyph(painter, "  ↳ inlined", "  > inlined"));
}

static void paint_loop(const struct entry_painter *painter, const struct listing_entry *entry)
{
    const struct listing *listing = painter->listing;
    const struct flow_loop *loop = &listing->graph.loops.items[entry->cost.index];
    put(painter, SET_LABEL, loop->outer != NO_INDEX ? "inner loop" : "loop");
    const struct costs *costs = painter->costs;
    double share = costs ? costs_share(costs, costs_at(costs, entry->cost).total) : 0;
    if (share >= 0.0005)
        put_format(painter, theme_set_for_share(share), " %.1f%%", 100 * share);
    enum colour_set set = loop->style == LOOP_SCALAR ? SET_DIM : SET_LABEL;
    put_format(painter, set, "  %s", loop_style_name(loop->style));
    if (loop->lanes)
        put_format(painter, set, ", %u bits (%u %s %u)", 8 * loop->vector_bytes, loop->lanes,
                   glyph(painter, "×", "x"), 8 * loop->vector_bytes / loop->lanes);
    else if (loop->vector_bytes)
        put_format(painter, set, loop->style == LOOP_SCALAR ? ", with %u-bit moves" : ", %u bits",
                   8 * loop->vector_bytes);
}

void entry_paint_body(const struct entry_painter *painter, const struct listing_entry *entry)
{
    const struct listing *listing = painter->listing;
    switch (entry->kind) {
    case ENTRY_PART:
        put(painter, SET_LABEL, "<");
        put_name(painter, SET_LABEL,
                 listing->parts.items[listing->instructions.items[entry->instruction].part].name);
        put(painter, SET_LABEL, ">:");
        break;
    case ENTRY_FILE:
        put(painter, SET_LABEL, listing_source(listing, entry->line)->name);
        put(painter, SET_LABEL, ":");
        break;
    case ENTRY_GAP:
        put(painter, SET_DIM, "...");
        break;
    case ENTRY_LINE:
        paint_line(painter, entry);
        break;
    case ENTRY_CALLEE:
        put(painter, SET_INLINED, glyph(painter, "  ↳ ", "  > "));
        put_name(painter, SET_INLINED, listing->origins.items[entry->origin].function->name);
        put(painter, SET_DIM, " (inlined)");
        break;
    case ENTRY_LOOP:
        paint_loop(painter, entry);
        break;
    case ENTRY_INSTRUCTION:
        paint_instruction(painter, entry->instruction);
        break;
    case ENTRY_VALUES:
        break;
    }
}
