#include "probe/watch/placement.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/target/snapshot.h"
#include "probe/backends/probed_code.h"
#include "probe/backends/ptrace.h"

/* What the debug registers are wanted for. The tracer needs only one for probes at one place. */
struct register_use {
    size_t breakpoints, traced;
    bool has_all_hits; /* a traced watch must miss none */
    struct used_place {
        const struct object *object;
        uint64_t offset;
    } places[DEBUG_REGISTERS];
};

static void count_traced_site(struct register_use *use, struct used_place place)
{
    for (size_t i = 0; i < MIN(use->traced, DEBUG_REGISTERS); i++)
        if (use->places[i].object == place.object && use->places[i].offset == place.offset)
            return;
    if (use->traced++ < DEBUG_REGISTERS)
        use->places[use->traced - 1] = place;
}

static void count_set(struct register_use *use, const struct trap_set *set)
{
    vec_each (trap, &set->traps) {
        const struct probe *probe = trap->probe;
        if (set->backend == &breakpoint_backend)
            use->breakpoints += MAX(probe->sites.count, trap->triggers.count);
        if (set->backend != &ptrace_backend)
            continue;
        use->has_all_hits |= !trap->has_budget || probe->timing;
        if (backend_watches_returns(set->backend, probe))
            count_traced_site(use, (struct used_place){NULL, (uintptr_t)probe});
        vec_each (site, &probe->sites)
            if (trap_stops_at(trap, site))
                count_traced_site(use, (struct used_place){probe->object, site->offset.v});
    }
}

/* With `newcomer` too, unless that is NULL. */
static struct register_use count_registers(const struct placement *placement,
                                           const struct trap_set *newcomer)
{
    struct register_use use = {0};
    vec_each (group, &placement->groups)
        if ((*group)->set)
            count_set(&use, (*group)->set);
    if (newcomer)
        count_set(&use, newcomer);
    return use;
}

static bool fits(struct register_use use)
{
    return use.breakpoints + use.traced <= DEBUG_REGISTERS;
}

static void share_registers(struct placement *placement)
{
    struct register_use use = count_registers(placement, NULL);
    tracing_limit_registers(&placement->host,
                            DEBUG_REGISTERS - MIN(use.breakpoints, DEBUG_REGISTERS));
    vec_each (group, &placement->groups)
        (*group)->status.takes_turns =
            !fits(use) && (*group)->set && (*group)->set->backend == &ptrace_backend;
}

static struct error *check_room(const struct placement *placement, const struct trap_set *set,
                                bool may_take_turns)
{
    struct register_use use = count_registers(placement, set);
    bool is_traced = set->backend == &ptrace_backend;
    if (set->backend == &tracefs_backend || fits(use) ||
        (is_traced && may_take_turns && !use.has_all_hits && use.breakpoints < DEBUG_REGISTERS))
        return NULL;
    return error_new("there are %zu sites to watch, but only %d hardware breakpoints%s; name fewer "
                     "sites, or %s",
                     use.breakpoints + use.traced, DEBUG_REGISTERS,
                     is_traced && use.has_all_hits ? ", and sites that take turns would miss hits"
                                                   : "",
                     geteuid() ? "run with sudo" : "use --prober uprobe");
}

/* Tells a group of the code that is mapped already. */
static void take_snapshot(struct trap_host *host, struct trap_group *group)
{
    struct snapshot snapshot = {.time = clock_now()};
    snapshot_add_scope(&snapshot, &host->scope);
    for (struct record record; snapshot_next(&snapshot, &record);) {
        const struct mapping *mapping = processes_apply(host->processes, &record);
        if (mapping && record.pid > 0)
            trap_group_follow(group, mapping);
    }
}

/* The group has no set, and still has none after a failure. */
static struct error *try_set(struct placement *placement, struct trap_group *group,
                             struct trap_set *set, bool may_take_turns)
{
    struct trap_host *host = &placement->host;
    struct scope scope = set->backend->prepare ? trap_host_list_scope(host) : (struct scope){0};
    struct error *error = trap_group_prepare(group, set, host->before_exec ? NULL : &scope);
    scope_free(&scope);
    error = error ?: check_room(placement, set, may_take_turns) ?: set->backend->open(host);
    if (error)
        return error;
    group->set = set;
    vec_each (trap, &set->traps)
        trap->number = placement->trap_count++ % (HOST_TAG >> TRIGGER_BITS);
    if (set->backend->follow && !host->before_exec)
        take_snapshot(host, group);
    share_registers(placement);
    error = trap_group_arm(group);
    if (error)
        trap_group_disarm(group);
    return error;
}

/* Puts the group on another of its best back ends, or else back on the one that it has. Returns
 * whether it has moved. */
static bool move(struct placement *placement, struct trap_group *group, bool for_speed)
{
    struct trap_set *former = group->set, *end = group->sets + group->watch->backends.best;
    for (struct trap_set *set = group->sets; set < end; set++) {
        if (set == former || set->has_failed || (for_speed && !set->backend->is_quick))
            continue;
        if (group->set)
            trap_group_disarm(group);
        struct error *error = try_set(placement, group, set, !for_speed);
        set->has_failed = error;
        error_free(error);
        if (group->set)
            return true;
    }
    if (!group->set) {
        group->set = former;
        trap_host_warn(&placement->host, trap_group_arm(group));
    }
    return false;
}

/* Sites on perf's breakpoints cannot take turns, so they give way where they have another. */
static void make_room(struct placement *placement, const struct trap_set *newcomer)
{
    if (fits(count_registers(placement, newcomer)))
        return;
    vec_each (group, &placement->groups)
        if ((*group)->set && (*group)->set->backend == &breakpoint_backend) {
            (*group)->set->has_failed = true;
            move(placement, *group, false);
        }
}

struct error *placement_add(struct placement *placement, struct trap_group *group)
{
    const struct backend_list *backends = &group->watch->backends;
    struct error *failure = NULL;
    vec_push(&placement->groups, group);
    for (size_t i = 0; !group->set && i < backends->count; i++) {
        struct trap_set *set = &group->sets[i];
        if (set->has_failed)
            continue;
        if (set->backend == &ptrace_backend) {
            error_free(trap_group_prepare(group, set, NULL));
            make_room(placement, set);
        }
        struct error *error = try_set(placement, group, set, true);
        set->has_failed = error;
        if (error && i < backends->best) {
            error_free(failure);
            failure = error;
        } else if (error) {
            error_free(error);
        } else if (i >= backends->best && failure) {
            trap_host_warn(&placement->host, error_wrap(failure, "some values are out of reach"));
            failure = NULL;
        }
    }
    if (group->set)
        error_free(failure);
    else
        placement->groups.count--;
    share_registers(placement);
    return group->set ? NULL : failure;
}

void placement_remove(struct placement *placement, struct trap_group *group)
{
    trap_group_disarm(group);
    vec_keep_if(each, &placement->groups, *each != group);
    share_registers(placement);
}

void placement_review(struct placement *placement)
{
    vec_each (each, &placement->groups) {
        struct trap_group *group = *each;
        struct trap_set *set = group->set;
        if (group->is_hot && group->rests_until && !set->backend->is_quick &&
            move(placement, group, true))
            group->rests_until = clock_now();
        if (set->has_failed || !vec_any(trap, &set->traps, trap->is_partial))
            continue;
        set->has_failed = true;
        if (!move(placement, group, false))
            trap_host_warn(&placement->host,
                           error_new("the target's processes have the probed code at more than %d "
                                     "addresses, so some go unwatched; use --prober ptrace",
                                     DEBUG_REGISTERS));
        share_registers(placement);
    }
}

static void check_build(struct trap_group *group, const struct trap *trap,
                        const struct record *record, struct object *object)
{
    struct object *probed = trap->probe->object;
    if (object->path != probed->path || object == probed)
        return;
    bool is_same_code = probed_object_is(object, probed);
    bool is_same_file = (uint32_t)record->mmap.inode == (uint32_t)trap->inode;
    if (is_same_code && (!trap->inode || is_same_file))
        return;
    trap_host_warn(group->host,
                   error_new("%s was rebuilt and loaded again, and %s is not watched in the new "
                             "build; set the probe anew",
                             object->name, trap->probe->name));
    /* The kernel would put the trap into the new code, at the old offset. */
    if (trap->inode && is_same_file)
        group->should_stop = true;
}

void placement_follow(struct placement *placement, const struct record *record,
                      const struct mapping *mapping)
{
    vec_each (each, &placement->groups) {
        struct trap_group *group = *each;
        vec_each (trap, &group->set->traps)
            check_build(group, trap, record, mapping->object);
        if (!trap_group_follow(group, mapping))
            continue;
        if (!group->budget.is_sampling)
            trap_host_warn(&placement->host,
                           error_new("%s was loaded after arming, so its first hits may be "
                                     "missing; --prober ptrace gets them all",
                                     mapping->object->name));
        trap_host_warn(&placement->host, trap_group_arm(group));
        share_registers(placement);
    }
}
