#include "capture/waits/event_plan.h"

#include <string.h>

#include "base/buf.h"
#include "base/intern.h"
#include "capture/events/events.h"
#include "capture/events/generic_events.h"
#include "capture/perfdata/off_cpu.h"

static const char *const elapsed_names[ELAPSED_EVENTS] = {"wall-clock", "off-cpu"};

unsigned elapsed_events_named(const char *name)
{
    for (enum elapsed_event event = 0; name && event < ELAPSED_EVENTS; event++)
        if (!strcmp(name, elapsed_names[event]))
            return 1U << event;
    return 0;
}

static enum event_role role_of(const struct source_event *event)
{
    struct perf_event_attr attr = event->attr;
    attr.config = attr.type == PERF_TYPE_HARDWARE ? (uint32_t)attr.config : attr.config;
    if (elapsed_events_named(event->name))
        return ROLE_ELAPSED;
    if (event_is_perf_off_cpu(event))
        return ROLE_WAIT;
    if (!strcmp(event->name, "sched:sched_waking"))
        return ROLE_WAKING;
    if (!strcmp(event->name, "sched:sched_switch") ||
        (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES))
        return ROLE_SWITCH;
    /* One of cycles says how long a sample stands for only by its rate. */
    return event_is_clock(&attr) || (event_follows_time(&attr) && attr.sample_period) ? ROLE_TIME
                                                                                      : ROLE_NONE;
}

static bool has_role(const struct event_plan *plan, enum event_role role)
{
    return vec_any(event, &plan->of_source, event->role == role);
}

static void give_roles(struct event_plan *plan, const struct source_info *info)
{
    const struct perf_event_attr *timer = NULL;
    vec_each (event, &info->events) {
        enum event_role role = role_of(event);
        /* Only one event tells the time, though on a hybrid CPU it comes in parts. */
        if (role == ROLE_TIME && timer &&
            (timer->type != event->attr.type || timer->config == event->attr.config ||
             event_is_clock(timer)))
            role = ROLE_NONE;
        timer = timer ?: role == ROLE_TIME ? &event->attr : NULL;
        vec_push(&plan->of_source,
                 {NO_EVENT, info->is_live && role != ROLE_TIME ? ROLE_NONE : role});
        plan->follows_switches |= event->attr.context_switch && !info->is_live;
    }
    plan->has_time = timer;
    plan->has_wakings = has_role(plan, ROLE_WAKING);
    if (has_role(plan, ROLE_ELAPSED) || (has_role(plan, ROLE_WAIT) && !has_role(plan, ROLE_SWITCH)))
        plan->follows_switches = false;
    bool has_whole_waits = has_role(plan, ROLE_WAIT) || has_role(plan, ROLE_ELAPSED);
    if (info->is_live || plan->follows_switches || has_whole_waits)
        plan->derivable = 1U << ELAPSED_OFF_CPU;
    if (info->is_live || plan->follows_switches || (has_whole_waits && timer))
        plan->derivable |= 1U << ELAPSED_WALL_CLOCK;
    vec_each (event, &info->events)
        plan->derivable &= ~elapsed_events_named(event->name);
}

/* To other tools they are clocks, so that their periods show as times. */
static void add_derived(struct event_plan *plan, unsigned events)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = NS_PER_MS,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN,
        .sample_max_stack = UNWOUND_BY_COPY,
        .exclude_idle = has_role(plan, ROLE_WAIT) && !plan->follows_switches,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    for (enum elapsed_event event = 0; event < ELAPSED_EVENTS; event++) {
        if (!(events & plan->derivable & 1U << event))
            continue;
        plan->derived[event] = (uint32_t)plan->info.events.count;
        vec_push(&plan->info.events, {intern(elapsed_names[event]), attr});
    }
}

void event_plan_make(struct event_plan *plan, const struct source_info *info,
                     const struct elapsed_request *request)
{
    *plan = (struct event_plan){.info = *info, .derived = {NO_EVENT, NO_EVENT}};
    memset(&plan->info.events, 0, sizeof plan->info.events);
    give_roles(plan, info);
    if (request->come_first)
        add_derived(plan, request->events);
    for (size_t i = 0; i + request->hides_last < info->events.count; i++) {
        plan->of_source.items[i].number = (uint32_t)plan->info.events.count;
        vec_push(&plan->info.events, info->events.items[i]);
    }
    if (!request->come_first)
        add_derived(plan, request->events);
    plan->info.has_dormant_event = request->may_come_later && (plan->has_time || request->events) &&
                                   plan->derived[ELAPSED_WALL_CLOCK] == NO_EVENT;
    if (plan->info.has_dormant_event)
        add_derived(plan, 1U << ELAPSED_WALL_CLOCK);
}

void event_plan_free(struct event_plan *plan)
{
    vec_free(&plan->info.events);
    vec_free(&plan->of_source);
}

static bool any_tells_time(const string_vec *lists)
{
    AUTO_FREE parsed_event_vec events = {0};
    vec_each (list, lists)
        error_free(events_parse(*list, &events));
    return vec_any(each, &events, event_follows_time(&each->event.attr));
}

struct elapsed_request elapsed_request_split(const string_vec *lists, bool adds_off_cpu,
                                             string_vec *others)
{
    struct elapsed_request request = {0};
    vec_each (list, lists) {
        AUTO_FREE char *copy = xstrdup(*list);
        AUTO_FREE struct buf kept = {0};
        bool has_kept = false;
        for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
            unsigned named = elapsed_events_named(name);
            request.events |= named;
            request.come_first |= named && !others->count && !has_kept;
            if (!named)
                buf_printf(&kept, "%s%s", has_kept ? "," : "", name);
            has_kept |= !named;
        }
        if (has_kept)
            vec_push(others, intern(buf_text(&kept)));
    }
    request.hides_last = request.events && !others->count;
    request.events |= adds_off_cpu ? 1U << ELAPSED_OFF_CPU : 0;
    if (request.events && others->count && !any_tells_time(others)) {
        vec_push(others, "cpu-clock");
        request.hides_last = true;
    }
    return request;
}
