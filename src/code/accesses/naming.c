/* One unknown of the address is the base, and the others are indexes. The base is known by a
 * variable that holds it, by where it was loaded from, or by what it is the sum of in turn. */
#include "code/accesses/naming.h"

#include "base/intern.h"
#include "code/accesses/history.h"

enum {
    STEPS_MAX = 200, /* for one instruction */
    DEPTH_MAX = 12,
    CANDIDATES_MAX = 8,
    WORD = 8,
};

static const struct touch pointer_touch = {.size = WORD, .use = USE_POINTER};

/* The best that has been found so far for one address. */
struct name_search {
    struct naming *naming;
    uint32_t node;
    const struct touch *touch;
    struct data_path best;
    int score;
};

/* A variable that holds an unknown, plus `distance`. */
struct candidate {
    struct holding holding;
    const struct holder *holder;
    bool is_typed; /* its type counts even if it holds something else by now */
    int64_t distance;
    uint64_t rank;
};

struct candidates {
    unsigned count;
    struct candidate items[CANDIDATES_MAX]; /* best first */
};

static bool name_address(struct naming *naming, const struct symbolic_sum *address, uint32_t node,
                         const struct touch *touch, struct data_path *out);

static bool take_step(struct naming *naming)
{
    return naming->depth < DEPTH_MAX && naming->budget && naming->budget--;
}

static void add_candidate(const struct naming *naming, const struct holding *holding,
                          int64_t distance, uint32_t node, struct candidates *out)
{
    const struct holdings *holdings = naming->holdings;
    bool covers = holding_covers(holding, node);
    const struct holder *holder = &holdings->holders.items[holding->holder];
    bool is_in_scope = scope_is_within(holdings->scopes[node], holder->scope);
    bool precedes =
        covers || (holding->start < holding->end && holding_precedes(holdings, holding, node));
    if (!is_in_scope && (!precedes || out->count == CANDIDATES_MAX))
        return;
    if (!precedes && atom_source(naming->run, holding->value.atom).kind != FROM_JOIN)
        return;
    holder_describe(holdings, holding->holder);
    struct candidate new = {
        *holding, holder, precedes, distance + holding->value.offset,
        (uint64_t)is_in_scope << 63 | (uint64_t)!holder->is_obscure << 62 | (uint64_t)covers << 61 |
            (uint64_t)precedes << 60 | (uint64_t)holder->scope->number << 32 |
            (uint64_t)(holding->cell == naming->run->effects[node].memory.address.base) << 31 |
            holding->start};
    unsigned at = 0;
    while (at < out->count &&
           (out->items[at].holder != holder || out->items[at].distance != new.distance))
        at++;
    at = MIN(at, CANDIDATES_MAX - 1U);
    if (at < out->count && out->items[at].rank >= new.rank)
        return;
    out->count = MAX(out->count, at + 1);
    for (; at && out->items[at - 1].rank < new.rank; at--)
        out->items[at] = out->items[at - 1];
    out->items[at] = new;
}

/* Those of which the debug data says so at the node. They are quick to find, and mostly enough. */
static void find_present(const struct naming *naming, atom unknown, uint32_t node,
                         struct candidates *out)
{
    holding_vec all = holdings_of_atoms(naming->holdings, unknown, unknown + 1);
    out->count = 0;
    vec_each (holding, &all)
        if (holding_covers(holding, node))
            add_candidate(naming, holding, 0, node, out);
}

/* A copy in another register or in a slot becomes another unknown at each join. */
static void find_candidates(const struct naming *naming, atom unknown, uint32_t node,
                            struct candidates *out)
{
    struct atom_source source = atom_source(naming->run, unknown);
    bool is_join = source.kind == FROM_JOIN;
    atom first = is_join ? unknown - source.cell : unknown, compared = unknown;
    holding_vec all =
        holdings_of_atoms(naming->holdings, first, first + (is_join ? naming->run->cell_count : 1));
    int64_t distance = 0;
    bool is_parallel = true;
    out->count = 0;
    vec_each (holding, &all) {
        if (holding->value.atom != compared) {
            compared = holding->value.atom;
            distance = 0;
            is_parallel = compared == unknown ||
                          joins_are_parallel(naming->run, unknown, compared, &distance);
        }
        if (is_parallel)
            add_candidate(naming, holding, distance, node, out);
    }
    if (!is_join || (out->count && holding_covers(&out->items[0].holding, node)))
        return;
    struct symbolic first_way =
        symbolic_exit(naming->run, source.block->sources.items[0], source.cell);
    all = holdings_of_atoms(naming->holdings, first_way.atom, first_way.atom + 1);
    vec_each (holding, &all)
        if (symbolic_equal(holding->value, first_way) &&
            (holding == all.items || holding[-1].holder != holding->holder))
            add_candidate(
                naming,
                &(struct holding){{unknown, 0}, .holder = holding->holder, .cell = OPERAND_NONE}, 0,
                node, out);
}

/* Without an expression, unless the variable still holds it at the node and can be seen there. */
static struct data_path path_of_candidate(const struct naming *naming,
                                          const struct candidate *candidate, uint32_t node)
{
    bool is_named = holding_is_visible(naming->holdings, &candidate->holding, node) &&
                    holding_lasts(naming->holdings, &candidate->holding, node);
    return path_of_variable(is_named ? candidate->holder->name : NULL, candidate->holder->shape);
}

/* Moves the path of a variable to the piece of it that is held, if that is a pointer. */
static bool enter_pointer(const struct naming *naming, const struct holder *holder,
                          struct data_path *path)
{
    return !holder->is_address &&
           path_within(naming->holdings->shapes, path,
                       (struct displacement){.offset = holder->piece_offset}, &pointer_touch);
}

/* What an unknown was loaded from. */
static bool name_load(struct naming *naming, const struct loaded_from *load, uint32_t node,
                      enum memory_use use, struct data_path *out)
{
    struct touch touch = {.size = load->size, .use = use};
    bool is_known_here = name_address(naming, &load->address, node, &touch, out);
    if (!is_known_here && !name_address(naming, &load->address, load->nodes[0], &touch, out))
        return false;
    if (path_text(&out->expression) && !(is_known_here && load_is_current(naming->run, load, node)))
        out->expression.length = EXPRESSION_MAX;
    return true;
}

static bool add_term(struct displacement *to, struct index_term term)
{
    unsigned at = 0;
    while (at < to->count && (term.atom == ATOM_OTHER || to->terms[at].atom != term.atom))
        at++;
    if (at == INDEXES_MAX || term.scale > INT32_MAX || term.scale < INT32_MIN)
        return false;
    if (at == to->count)
        to->terms[to->count++] = term;
    else
        to->terms[at].scale += term.scale;
    if (!to->terms[at].scale)
        to->terms[at] = to->terms[--to->count];
    return true;
}

/* How an unknown counts in an index: only its low `bits`, if that is not 0. */
struct index_use {
    int64_t scale;
    unsigned bits;
    bool is_signed;
};

/* Whether a variable of this shape is equal to the unknown, as that is used. */
static bool is_same_number(const struct naming *naming, const struct type_shape *shape,
                           atom unknown, struct index_use use, int64_t distance)
{
    struct atom_source source = atom_source(naming->run, unknown);
    if (shape->kind != SHAPE_INTEGER || (use.bits && 8 * shape->size > use.bits))
        return false;
    if (shape->size >= 4)
        return true;
    if (distance)
        return false;
    if (use.bits && use.bits < 32)
        return 8 * shape->size == use.bits && shape->is_signed == use.is_signed;
    const struct effect *effect = &naming->run->effects[source.node];
    int64_t bits = source.kind == FROM_LOAD  ? 8 * effect->memory.size
                   : source.kind == FROM_SUM ? effect->bits
                                             : 0;
    return bits == 8 * shape->size && effect->is_signed == shape->is_signed;
}

static bool add_index(struct name_search *search, atom unknown, struct index_use use,
                      struct displacement *to);

static bool add_sum(struct name_search *search, uint32_t node, struct index_use use,
                    struct displacement *to)
{
    const struct effect *effect = &search->naming->run->effects[node];
    const struct symbolic_sum *sum = &search->naming->run->inputs[node].sum;
    if (effect->bits && (!use.bits || effect->bits <= use.bits))
        use = (struct index_use){use.scale, effect->bits, effect->is_signed};
    if (use.bits && use.bits < 32 && (sum->base.offset || sum->scale))
        return add_term(to, (struct index_term){.scale = use.scale});
    struct index_use scaled = {use.scale * sum->scale, use.bits ?: effect->sum.index_bits,
                               use.is_signed};
    to->offset += sum->base.offset * use.scale;
    return add_index(search, sum->base.atom, use, to) && add_index(search, sum->index, scaled, to);
}

/* False if it is a pointer too, since then it is not known which of the two is the base. */
static bool add_unnamed(struct name_search *search, atom unknown, struct index_use use,
                        struct displacement *to)
{
    struct naming *naming = search->naming;
    struct atom_source source = atom_source(naming->run, unknown);
    struct index_term term = {unknown, use.scale, NULL, false};
    struct induction induction;
    struct loaded_from load;
    struct data_path path;
    if (source.kind == FROM_SUM)
        return add_sum(search, source.node, use, to);
    if (source.kind == FROM_JOIN && induction_of(naming->run, unknown, &induction) &&
        !induction.is_choice) {
        to->offset += induction.offset * use.scale;
        return add_term(to,
                        (struct index_term){unknown, induction.stride * use.scale, NULL, false}) &&
               add_index(search, induction.start, use, to);
    }
    if (loaded_from(naming->run, unknown, &load) &&
        name_load(naming, &load, search->node, USE_COPY, &path) && path.shape) {
        if (path.shape->kind == SHAPE_POINTER && use.scale == 1 && !use.bits)
            return false;
        if (path_text(&path.expression) && !path.is_bit_field && path.shape->size == load.size &&
            !strchr(path.expression.text, '?') &&
            is_same_number(naming, path.shape, unknown, use, 0))
            term.name = intern(path.expression.text);
    }
    return add_term(to, term);
}

static bool add_index(struct name_search *search, atom unknown, struct index_use use,
                      struct displacement *to)
{
    struct naming *naming = search->naming;
    if (unknown == ATOM_ZERO || !use.scale)
        return true;
    if (!take_step(naming) || use.scale > INT32_MAX || use.scale < INT32_MIN ||
        to->offset > INT32_MAX || to->offset < INT32_MIN ||
        (unknown != ATOM_OTHER && unknown <= ATOM_THREAD))
        return false;
    struct candidates found;
    find_candidates(naming, unknown, search->node, &found);
    for (const struct candidate *each = found.items; each < found.items + found.count; each++) {
        const struct holder *holder = each->holder;
        if (holder->is_address)
            continue;
        if (each->is_typed && holder->shape->kind == SHAPE_POINTER && use.scale == 1 && !use.bits)
            return false;
        if (holder->is_obscure ||
            !is_same_number(naming, holder->shape, unknown, use, each->distance))
            continue;
        struct data_path path = path_of_candidate(naming, each, search->node);
        if (path_text(&path.expression)) {
            to->offset -= each->distance * use.scale;
            return add_term(to, (struct index_term){unknown, use.scale, holder->name, false});
        }
    }
    naming->depth++;
    bool is_added = add_unnamed(search, unknown, use, to);
    naming->depth--;
    return is_added;
}

/* What is added to a base, before its unknowns have been looked into. */
struct addends {
    struct displacement known;
    unsigned count;
    struct {
        atom unknown;
        struct index_use use;
    } items[INDEXES_MAX];
    bool has_failed;
};

static bool resolve(struct name_search *search, struct addends *addends)
{
    for (; addends->count && !addends->has_failed; addends->count--)
        addends->has_failed = !add_index(search, addends->items[addends->count - 1].unknown,
                                         addends->items[addends->count - 1].use, &addends->known);
    return !addends->has_failed;
}

enum { SCORE_TYPED = 2, SCORE_OBSCURE = 4, SCORE_NAMED = 6 };

/* A pointer's neighbour is as good as an element by another name, but no match for a member. */
static void offer(struct name_search *search, const struct data_path *path, bool is_obscure)
{
    int score = !path_text(&path->expression) ? SCORE_TYPED
                : is_obscure                  ? SCORE_OBSCURE
                                              : SCORE_NAMED;
    if (path->is_beyond && path->record)
        return;
    score -= path->is_beyond || !path->shape;
    bool is_member = path->record && !path->is_element;
    bool has_member = search->score && search->best.record && !search->best.is_element;
    if (path->is_beyond && has_member)
        return;
    if (search->best.is_beyond ? is_member || score > search->score + 1 : score > search->score) {
        search->best = *path;
        search->score = score;
    }
}

static void try_holder(struct name_search *search, const struct candidate *candidate,
                       struct displacement at, const char *alias)
{
    struct naming *naming = search->naming;
    struct shapes *shapes = naming->holdings->shapes;
    const struct holder *holder = candidate->holder;
    struct data_path path = path_of_candidate(naming, candidate, search->node);
    at.offset -= candidate->distance;
    if (!candidate->is_typed && !path_text(&path.expression))
        return;
    if (holder->is_address) {
        bool is_inside = at.offset >= 0 && (!holder->piece_size || at.offset < holder->piece_size);
        /* gcc says that a copy of a member lives in that member. Only its value is the same. */
        bool is_copy = search->touch->use != USE_POINTER && holder->shape->kind < SHAPE_ARRAY &&
                       holder->shape->language != DIE_FORTRAN &&
                       holder->shape->language != DIE_GO &&
                       candidate->holding.value.atom != ATOM_FRAME &&
                       candidate->holding.value.atom != naming->run->inputs[search->node].stack;
        at.offset += holder->piece_offset;
        if (is_inside && !is_copy && path_within(shapes, &path, at, search->touch))
            offer(search, &path, holder->is_obscure);
        return;
    }
    if (!enter_pointer(naming, holder, &path))
        return;
    if (alias)
        path_cast(shapes, &path, alias);
    int64_t size = shape_element(shapes, path.shape)->size;
    if (!path_through(shapes, &path, at, search->touch))
        return;
    path.is_beyond &= !size || !holder_is_stepped(naming->holdings, holder, size);
    if (!path.is_beyond || !candidate->distance)
        offer(search, &path, holder->is_obscure);
}

static void try_holders(struct name_search *search, const struct candidates *found,
                        struct addends *addends)
{
    for (unsigned i = 0; i < found->count && search->score < SCORE_NAMED; i++) {
        const struct holder *holder = found->items[i].holder;
        if ((holder->shape->kind != SHAPE_INTEGER || holder->is_address) &&
            resolve(search, addends))
            try_holder(search, &found->items[i], addends->known, NULL);
    }
}

static void try_global(struct name_search *search, const struct global *global,
                       struct displacement at)
{
    struct data_path path = path_of_variable(global->name, global->shape);
    at.offset = global->offset;
    if (global->shape ? path_within(search->naming->holdings->shapes, &path, at, search->touch)
                      : !at.count && !at.offset && search->touch->use != USE_POINTER &&
                            (int64_t)global->size == search->touch->size)
        offer(search, &path, false);
}

/* A store may be what puts a variable in its place, or what takes its place from it. */
static void try_variables(struct name_search *search, atom region, struct displacement at)
{
    const struct holdings *holdings = search->naming->holdings;
    const u32_vec *near = holdings_of_addresses(holdings, search->node);
    for (size_t i = near->count; i-- && search->score < SCORE_NAMED;) {
        struct holding holding = holdings->by_holder.items[near->items[i]];
        if (holding.value.atom != region || holding.value.offset > at.offset ||
            !holding_covers(&holding, search->node + search->touch->is_store))
            continue;
        const struct holder *holder = holder_describe(holdings, holding.holder);
        holding.start = MIN(holding.start, 2 * search->node);
        if (holder->shape->size && scope_is_within(holdings->scopes[search->node], holder->scope))
            try_holder(search, &(struct candidate){holding, holder, true, holding.value.offset, 0},
                       at, NULL);
    }
}

/* The stack, the image or the thread's block. */
static void try_region(struct name_search *search, atom region, struct displacement at)
{
    struct naming *naming = search->naming;
    struct global global;
    uint64_t address;
    bool is_image = symbolic_address(naming->run, region, at.offset, &address);
    if (is_image || region == ATOM_THREAD)
        globals_read_around(naming->globals, naming->holdings->scopes[search->node]);
    if (is_image ? global_at(naming->globals, address, &global)
                 : region == ATOM_THREAD && global_of_thread(naming->globals, at.offset, &global))
        try_global(search, &global, at);
    try_variables(search, region, at);
}

static void try_load(struct name_search *search, const struct loaded_from *load,
                     struct addends *addends)
{
    struct naming *naming = search->naming;
    struct global global;
    struct data_path path;
    uint64_t slot;
    if (load->size != WORD)
        return;
    bool is_static = !load->address.scale && symbolic_address(naming->run, load->address.base.atom,
                                                              load->address.base.offset, &slot);
    if (is_static)
        globals_read_around(naming->globals, naming->holdings->scopes[search->node]);
    if (is_static && global_of_slot(naming->globals, slot, &global)) {
        if (global.shape && resolve(search, addends)) {
            global.offset = addends->known.offset;
            try_global(search, &global, addends->known);
        }
    } else if (name_load(naming, load, search->node, USE_POINTER, &path) &&
               resolve(search, addends) &&
               path_through(naming->holdings->shapes, &path, addends->known, search->touch)) {
        offer(search, &path, path.expression.text[0] == '_' && path.expression.text[1] == '_');
    }
}

/* A variable that is gone gives the type, and one of another type, or a member, gives the name. */
static void try_casts(struct name_search *search, atom base, const struct candidates *found,
                      struct displacement at)
{
    struct naming *naming = search->naming;
    const struct candidate *end = found->items + found->count;
    struct loaded_from load;
    struct data_path alias = {0};
    for (const struct candidate *each = found->items; each < end && !path_text(&alias.expression);
         each++)
        if (!each->distance && !each->holder->is_address &&
            each->holder->shape->kind == SHAPE_POINTER)
            alias = path_of_candidate(naming, each, search->node);
    if (!path_text(&alias.expression) &&
        !(loaded_from(naming->run, base, &load) &&
          name_load(naming, &load, search->node, USE_POINTER, &alias)))
        return;
    for (const struct candidate *each = found->items; each < end && path_text(&alias.expression);
         each++)
        if (!each->distance && !each->holder->is_address && search->score <= SCORE_TYPED)
            try_holder(search, each, at, alias.expression.text);
}

static void try_sum(struct name_search *search, const struct symbolic_sum *sum, unsigned index_bits,
                    const struct addends *addends);

static void try_origin(struct name_search *search, atom base, const struct addends *addends,
                       struct addends *resolved);

static void try_base(struct name_search *search, atom base, const struct addends *addends)
{
    struct naming *naming = search->naming;
    if (base == ATOM_OTHER || search->score == SCORE_NAMED || !take_step(naming))
        return;
    struct addends resolved = *addends;
    naming->depth++;
    if (base <= ATOM_THREAD || base == naming->run->inputs[search->node].stack) {
        if ((base != ATOM_ZERO || addends->known.offset >= LOWEST_FIXED_ADDRESS) &&
            resolve(search, &resolved))
            try_region(search, base, resolved.known);
    } else {
        try_origin(search, base, addends, &resolved);
    }
    naming->depth--;
}

static void try_origin(struct name_search *search, atom base, const struct addends *addends,
                       struct addends *resolved)
{
    struct naming *naming = search->naming;
    struct candidates found;
    find_present(naming, base, search->node, &found);
    try_holders(search, &found, resolved);
    if (search->score == SCORE_NAMED)
        return;
    find_candidates(naming, base, search->node, &found);
    try_holders(search, &found, resolved);
    struct atom_source source = atom_source(naming->run, base);
    struct induction induction;
    struct loaded_from load;
    if (search->score == SCORE_NAMED)
        return;
    if (source.kind == FROM_SUM && !naming->run->effects[source.node].bits) {
        try_sum(search, &naming->run->inputs[source.node].sum,
                naming->run->effects[source.node].sum.index_bits, addends);
    } else if (loaded_from(naming->run, base, &load)) {
        try_load(search, &load, resolved);
    } else if (source.kind == FROM_JOIN && induction_of(naming->run, base, &induction)) {
        struct addends more = *addends;
        more.known.offset += induction.offset;
        if (add_term(&more.known,
                     (struct index_term){ATOM_OTHER, induction.stride, NULL, induction.is_choice}))
            try_base(search, induction.start, &more);
    }
    if (search->score && search->score <= SCORE_TYPED && resolve(search, resolved))
        try_casts(search, base, &found, resolved->known);
}

static void try_pair(struct name_search *search, atom base, atom index, struct index_use use,
                     struct addends addends)
{
    if (addends.count == INDEXES_MAX)
        return;
    addends.items[addends.count].unknown = index;
    addends.items[addends.count].use = use;
    addends.count += index != ATOM_ZERO;
    try_base(search, base, &addends);
}

static void try_sum(struct name_search *search, const struct symbolic_sum *sum, unsigned index_bits,
                    const struct addends *addends)
{
    struct addends more = *addends;
    more.known.offset += sum->base.offset;
    struct index_use whole = {.scale = 1}, scaled = {sum->scale, index_bits, false};
    try_pair(search, sum->base.atom, sum->index, scaled, more);
    if (sum->scale == 1 && !index_bits)
        try_pair(search, sum->index, sum->base.atom, whole, more);
    if (search->naming->run->is_fixed && sum->base.atom != ATOM_ZERO && more.count < INDEXES_MAX) {
        more.items[more.count].unknown = sum->base.atom;
        more.items[more.count++].use = whole;
        try_pair(search, ATOM_ZERO, sum->index, scaled, more);
    }
}

static bool name_address(struct naming *naming, const struct symbolic_sum *address, uint32_t node,
                         const struct touch *touch, struct data_path *out)
{
    struct name_search search = {.naming = naming, .node = node, .touch = touch};
    try_sum(&search, address, 0, &(struct addends){0});
    *out = search.best;
    return search.score;
}

bool name_operand(struct naming *naming, uint32_t node, struct data_path *out)
{
    const struct memory_effect *memory = &naming->run->effects[node].memory;
    const struct symbolic_sum *address = &naming->run->inputs[node].address;
    struct touch touch = {memory->size, bits_touched(naming->run, node), memory->use,
                          !memory->reads};
    naming->budget = STEPS_MAX;
    if (!touch.size || !name_address(naming, address, node, &touch, out))
        return false;
    struct data_path pointer;
    bool is_whole = !out->shape || out->shape->kind == SHAPE_RECORD;
    if (is_whole && touch.size == WORD && load_is_followed(naming->run, node) &&
        name_address(naming, address, node, &pointer_touch, &pointer) &&
        (path_text(&pointer.expression) || !path_text(&out->expression)))
        *out = pointer;
    return true;
}

static bool is_on_stack(const struct symbolic_run *run, atom base, atom stack, unsigned depth)
{
    struct atom_source source = atom_source(run, base);
    struct induction induction;
    if (base == ATOM_FRAME || base == stack || !depth)
        return base == ATOM_FRAME || base == stack;
    if (source.kind == FROM_SUM)
        return is_on_stack(run, run->inputs[source.node].sum.base.atom, stack, depth - 1);
    return source.kind == FROM_JOIN && induction_of(run, base, &induction) &&
           is_on_stack(run, induction.start, stack, depth - 1);
}

bool operand_is_on_stack(const struct symbolic_run *run, uint32_t node)
{
    const struct node_inputs *inputs = &run->inputs[node];
    return is_on_stack(run, inputs->address.base.atom, inputs->stack, 2) ||
           inputs->address.index == ATOM_FRAME;
}
