#include "probe/by_value/advice.h"

#include "base/intern.h"
#include "base/text.h"
#include "code/values/variables.h"
#include "probe/sites/finder.h"
#include "probe/values/access.h"

enum { READINGS_ENOUGH = 100, READINGS_FEW = 5, UNREAD_PERCENT = 20, FRAMES_TRIED = 8 };

enum kinship { SAME_NAME, SAME_TYPE, OTHER_PARAMETER };

struct proposal {
    const char *text; /* interned: 'FUNC EXPR' */
    enum kinship kinship;
    size_t distance; /* in frames */
    size_t trails;   /* in which it can be read */
    const struct frame_trail *last;
};

struct adviser {
    struct finder finder;
    const struct subject *subject;
    const struct expression_node *variable; /* the first of the expression; or NULL */
    const char *type;                       /* its type's name; NULL until it has been seen */
    const struct frame_trail *trail;
    VEC(struct proposal) proposals;
};

void doubts_add(struct doubts *doubts, const struct finding *finding)
{
    doubts->outside += finding->kind == FOUND_OUTSIDE;
    doubts->read += finding->kind == FOUND_VALUE;
    if (finding->kind != FOUND_NOTHING)
        return;
    uint64_t before = doubts->unread++;
    uint64_t slot = before < DOUBT_TRAILS ? before : hash_mix(0, before) % doubts->unread;
    if (slot < DOUBT_TRAILS)
        doubts->trails[slot] = finding->trail;
    for (size_t i = 0; i < DOUBT_CAUSES; i++)
        if (!doubts->causes[i].why || !strcmp(doubts->causes[i].why, finding->why)) {
            doubts->causes[i].why = finding->why;
            doubts->causes[i].count++;
            break;
        }
}

bool doubts_are_grave(const struct doubts *doubts, bool is_final)
{
    uint64_t inside = doubts->read + doubts->unread;
    if (!inside)
        return is_final && doubts->outside >= READINGS_FEW;
    return inside >= (is_final ? READINGS_FEW : READINGS_ENOUGH) &&
           100 * doubts->unread >= UNREAD_PERCENT * inside;
}

static const struct expression_node *first_variable(const struct expression_node *node)
{
    return !node || node->kind == NODE_VARIABLE
               ? node
               : first_variable(node->left) ?: first_variable(node->right);
}

static bool is_readable(const struct fetch *fetch, const struct code_place *place, bool is_leaf)
{
    if (fetch->missing || fetch->unfixed == known_to_caller)
        return false;
    enum believed_registers believed = is_leaf ? BELIEVE_ALL : registers_believed_at(place);
    for (size_t i = 0; i < fetch->read_count; i++)
        if (fetch->reads[i].base == BASE_REGISTER &&
            !register_is_believed(believed, fetch->reads[i].dwarf_register))
            return false;
    return true;
}

static void propose(struct adviser *adviser, const struct code_place *place, const char *expression,
                    struct proposal proposal)
{
    struct probe_argument argument;
    struct fetch fetch;
    struct error *error =
        probe_argument_parse(expression, &adviser->finder.code.arena, &argument)
            ?: access_fetch(&adviser->finder, place, expression, &argument, &fetch);
    bool is_leaf = adviser->trail->starts_at_leaf && place->address == adviser->trail->addresses->v;
    bool is_good = !error && is_readable(&fetch, place, is_leaf) &&
                   (proposal.kinship != OTHER_PARAMETER ||
                    (fetch.type.kind <= VALUE_STRING && fetch.type.kind != VALUE_POINTER));
    error_free(error);
    if (!is_good)
        return;
    proposal.text = intern_printf("%s %s", place->name, expression);
    struct proposal *known = NULL;
    vec_each (each, &adviser->proposals)
        if (each->text == proposal.text)
            known = each;
    known = known ?: vec_push(&adviser->proposals, proposal);
    known->trails += known->last != adviser->trail;
    known->last = adviser->trail;
}

/* The subject's expression, with another variable in the place of its first. */
static const char *expression_with(const struct adviser *adviser, const char *name)
{
    const struct probe_definition *definition = &adviser->subject->definition;
    uint32_t start = definition->arguments.items->expression_span.start;
    struct text_span old = adviser->variable->span;
    return intern_printf("%.*s%s%s", (int)(old.start - start), definition->text + start, name,
                         definition->text + old.start + old.length);
}

static void try_frame(struct adviser *adviser, const struct code_place *place, size_t distance)
{
    AUTO_FREE variable_vec variables = {0};
    variables_local(place, &variables);
    const char *own = adviser->variable ? adviser->variable->text : "";
    vec_each (variable, &variables)
        if (!distance && !adviser->type && !strcmp(variable->name, own))
            adviser->type = type_name(lvalue_of_variable(place, variable).type);
    vec_each (variable, &variables) {
        bool has_name = !strcmp(variable->name, own);
        if (variable_is_temporary(variable) ||
            (has_name && vec_has(&adviser->subject->functions, place->function)))
            continue;
        const char *type = type_name(lvalue_of_variable(place, variable).type);
        /* One int is seldom another's copy. */
        if (adviser->type && !strcmp(type, adviser->type) &&
            (has_name || variable->is_parameter || strpbrk(type, "*&")))
            propose(adviser, place, expression_with(adviser, variable->name),
                    (struct proposal){.kinship = has_name ? SAME_NAME : SAME_TYPE, distance});
        else if (variable->is_parameter && strcmp(place->name, "main")) /* those never change */
            propose(adviser, place, variable->name,
                    (struct proposal){.kinship = OTHER_PARAMETER, distance});
    }
}

static void try_trail(struct adviser *adviser, const struct frame_trail *trail)
{
    adviser->trail = trail;
    for (size_t i = 0, distance = 0; i < trail->count; i++) {
        struct code_place place = place_at_address(&adviser->finder.code, trail->addresses[i].v);
        for (bool is_frame = place.host && (i || subject_find_frame(adviser->subject, &place));
             is_frame && distance < FRAMES_TRIED; is_frame = place_step_out(&place))
            try_frame(adviser, &place, distance++);
    }
}

/* NULL if nothing can be read in most of the places where the subject cannot. */
static const char *find_proposal(const struct doubts *doubts, const struct subject *subject)
{
    struct adviser adviser = {
        .subject = subject, .variable = first_variable(subject->definition.arguments.items->root)};
    struct error *error = finder_open(&adviser.finder, subject->object, NULL);
    if (error) {
        error_free(error);
        return NULL;
    }
    adviser.finder.is_watch = true;
    size_t count = MIN(doubts->unread, DOUBT_TRAILS);
    for (size_t i = 0; i < count; i++)
        try_trail(&adviser, &doubts->trails[i]);
    finder_close(&adviser.finder);
    struct proposal best = {0};
    vec_each (proposal, &adviser.proposals)
        if (4 * proposal->trails >= 3 * count &&
            (!best.text || (COMPARE(proposal->kinship, best.kinship)
                                ?: COMPARE(proposal->distance, best.distance)) < 0))
            best = *proposal;
    vec_free(&adviser.proposals);
    return best.text;
}

const char *doubts_explain(const struct doubts *doubts, const struct subject *subject,
                           note_vec *notes)
{
    const char *function = subject->definition.point.function;
    if (!doubts->unread) {
        notes_add(notes, "value-outside", NULL,
                  "name a function that the Tree view or --format folded shows",
                  "%s was on the stack of no sample, so none has a value", function);
        return NULL;
    }
    size_t commonest = 0;
    for (size_t i = 1; i < DOUBT_CAUSES; i++)
        commonest = doubts->causes[i].count > doubts->causes[commonest].count ? i : commonest;
    const char *proposal = find_proposal(doubts, subject);
    AUTO_FREE struct buf advice = {0};
    buf_puts(&advice,
             proposal ? "try --by " : "try another variable or function, or build with -Og");
    if (proposal)
        text_add_shell_word(&advice, proposal);
    notes_add(notes, "value-unreadable", NULL, advice.data,
              "%s could not be read in %.0f%% of the tries, mostly because it is %s%s",
              subject->title,
              100.0 * (double)doubts->unread / (double)(doubts->read + doubts->unread),
              strcmp(doubts->causes[commonest].why, "null pointer") ? "" : "behind a ",
              doubts->causes[commonest].why);
    return proposal;
}
