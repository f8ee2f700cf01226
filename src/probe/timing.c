#include "probe/timing.h"

#include "probe/grammar/parser.h"

struct error *timing_choose(const struct probe_definition *definition,
                            const struct probe_options *options, enum timing *out)
{
    const struct probe_point *point = &definition->point;
    *out = options->times_calls ? TIMING_CALLS : TIMING_NONE;
    if (options->times_calls && point->kind != POINT_ENTRY)
        return probe_error_at(error_usage("only a whole function has calls; give its name alone"),
                              definition->text,
                              point->function ? point->detail_span : point->file_span);
    vec_each (argument, &definition->arguments) {
        const char *mistake = NULL;
        bool is_timed = argument->kind == ARGUMENT_DURATION || argument->at_entry;
        if (options->times_calls && (is_timed || argument->kind == ARGUMENT_RETVAL ||
                                     expression_has(argument->root, NODE_RETVAL)))
            mistake = "these values are read as a call begins; for $retval, $duration and "
                      "$entry(), use --watch 'FUNC%return ...'";
        else if (is_timed && (point->kind != POINT_RETURN || !options->return_instructions))
            mistake = "$duration and $entry() work only at a return, as in --watch "
                      "'FUNC%return $duration'";
        if (mistake)
            return probe_error_at(error_usage("%s", mistake), definition->text, argument->span);
        if (is_timed)
            *out = TIMING_RETURNS;
    }
    return NULL;
}

enum value_moment timing_moment(enum timing timing, const struct probe_argument *argument)
{
    return argument->kind == ARGUMENT_DURATION            ? MOMENT_DURATION
           : timing == TIMING_CALLS || argument->at_entry ? MOMENT_ENTRY
                                                          : MOMENT_EXIT;
}

bool timing_reads_exit(enum timing timing, const struct probe_argument *argument)
{
    return timing_moment(timing, argument) == MOMENT_EXIT &&
           (argument->kind == ARGUMENT_RAW || expression_has(argument->root, NODE_VARIABLE) ||
            expression_has(argument->root, NODE_PARAMETER) ||
            expression_has(argument->root, NODE_RAW));
}

bool timing_skips(enum timing timing, const struct probe_argument *argument, enum call_role role,
                  struct fetch *out)
{
    enum value_moment moment = timing_moment(timing, argument);
    if (moment == MOMENT_ENTRY
            ? role == ROLE_ENTRY
            : moment == MOMENT_EXIT &&
                  (role == ROLE_RETURN || role == ROLE_TAIL_CALL ||
                   (role == ROLE_LANDING && !timing_reads_exit(timing, argument))))
        return false;
    *out =
        (struct fetch){.missing = moment == MOMENT_EXIT    ? "not known after a tail call"
                                  : role == ROLE_TAIL_CALL ? "not known at a tail call"
                                                           : "the call began earlier",
                       .type = {VALUE_INTEGER, moment == MOMENT_DURATION ? "ns" : "", .size = 8}};
    return true;
}

struct probe_argument timing_goroutine_argument(enum arch arch)
{
    return (struct probe_argument){ARGUMENT_RAW, "goroutine_stack",
                                   arch == ARCH_AARCH64 ? "+8(%x28)" : "+8(%r14)", .type = "x64"};
}

struct error *probe_check_marking(const struct probe *probe)
{
    return probe->has_goroutines
               ? error_new(
                     "a goroutine moves between threads, so samples cannot be matched with its "
                     "calls; the callees of %s in the Tree view are those of all its calls",
                     probe->timed_function)
               : NULL;
}
