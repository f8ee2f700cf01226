#include "browser/guides.h"

#include <stddef.h>

#define KEYS(...)                                                                                  \
    (const struct guide_key[])                                                                     \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            ACT_COUNT, NULL                                                                        \
        }                                                                                          \
    }

#define SELF_AND_TOTAL "Self is the time in the row's own code, and Total adds all that it calls."

/* clang-format off */
#define ROW_KEYS                                                   \
    {ACT_UNFOLD, "Unfold the row into its callers"},               \
    {ACT_FOLD, "Fold it again"},                                   \
    {ACT_REVERSE, "Unfold rows into callees, or callers again"},   \
    {ACT_PROBE, NULL},                                             \
    {ACT_TIME_CALLS, NULL},                                        \
    {ACT_HOTTEST, "Unfold the hottest path"},                      \
    {ACT_FOLD_ALL, "Fold everything"}

#define TABLE_KEYS                                                 \
    {ACT_SEARCH, "Filter the rows: word, this|that, !not"},        \
    {ACT_ORDER, NULL},                                             \
    {ACT_GROUP, NULL},                                             \
    ROW_KEYS

#define NOT_A_TABLE {ACT_ORDER, ""}, {ACT_GROUP, ""}
/* clang-format on */

const struct guide functions_guide = {
    "Functions", "The functions that take the time. " SELF_AND_TOTAL,
    KEYS({ACT_SELECT, "Annotate the function, or zoom to a row that is not code"}, TABLE_KEYS)};

const struct guide lines_guide = {
    "Lines", "The source lines that take the time. " SELF_AND_TOTAL,
    KEYS({ACT_SELECT, "Annotate the function, at this line"}, TABLE_KEYS)};

const struct guide callers_guide = {
    "Callers", "The calls that lead to one place, heaviest first.",
    KEYS({ACT_SELECT, "Annotate the caller, at its call"}, ROW_KEYS, NOT_A_TABLE)};

const struct guide tree_guide = {
    "Tree", "The whole program as a tree of calls. " SELF_AND_TOTAL,
    KEYS({ACT_SELECT, "Annotate the function"}, {ACT_UNFOLD, "Unfold the frame"},
         {ACT_FOLD, "Fold it, or go to the frame above"}, {ACT_HOTTEST, "Unfold the hottest path"},
         {ACT_REVERSE, "Top-down or bottom-up"}, {ACT_SEARCH, "Unfold the way to each match"},
         {ACT_FOLD_ALL, "Fold everything"}, NOT_A_TABLE)};

const struct guide flame_guide = {
    "Flame",
    "Each box is a function, as wide as its time, with what it calls below it. Boxes stand in the "
    "order of their names, not of time.",
    KEYS({ACT_SELECT, "Annotate the function"}, {ACT_UNFOLD, "Zoom into the box"},
         {ACT_FOLD, "Zoom out"}, {ACT_FOLD_ALL, "Show the whole graph"},
         {ACT_LEFT, "Go to the box on the left"}, {ACT_RIGHT, "Go to the box on the right"},
         {ACT_HOTTEST, "Go to the end of the hottest path"},
         {ACT_SEARCH, "Highlight the matches, and sum their share"},
         {ACT_REVERSE, "Callees or callers below each box"},
         {ACT_ZOOM_THREAD, "Zoom to this box's busiest thread"})};

const struct guide probes_guide = {
    "Probes", "The probes that are armed, their latest hits, and the callers of those.",
    KEYS({ACT_SELECT, "Annotate a probe or a caller, or show a hit in full"},
         {ACT_ZERO, "Forget this probe's hits"}, {ACT_UNFOLD, "Unfold a caller"},
         {ACT_FOLD, "Fold it again"}, {ACT_HOTTEST, "Unfold the commonest callers"},
         {ACT_FOLD_ALL, "Fold all the callers"}, {ACT_ZOOM_OBJECT, ""}, {ACT_ZOOM_THREAD, ""},
         {ACT_ZOOM_KERNEL, ""}, NOT_A_TABLE)};

const struct guide calls_guide = {
    "Calls",
    "How long the calls of one function take, less what the probes add. p99 is the time that 99 "
    "calls in 100 stay within. A call that did not return is unfinished, and has no time.",
    KEYS({ACT_SELECT, "Show the profile of the calls that were at least this slow"},
         {ACT_NEXT_PANE, "Go to the histogram, the values or the slowest calls"},
         {ACT_DETAILS, "Show a slow call's values and callers in full"},
         {ACT_EDIT_PROBE, "Choose the values; calls are grouped by the first"},
         {ACT_ALL_HITS, "Time every call, or time them in windows again"},
         {ACT_ZERO, "Forget the calls so far"}, {ACT_TIME_CALLS, "Time another function"},
         {ACT_ANNOTATE, "Annotate the function"}, {ACT_PROBE_CONDITION, ""}, {ACT_UNFOLD, ""},
         {ACT_FOLD, ""}, {ACT_HOTTEST, ""}, {ACT_FOLD_ALL, ""}, {ACT_UNFOLD_ALL, ""},
         {ACT_REVERSE, ""}, {ACT_RECURSION, ""}, {ACT_START_UP, ""}, {ACT_ZOOM_OBJECT, ""},
         {ACT_ZOOM_THREAD, ""}, {ACT_ZOOM_KERNEL, ""}, NOT_A_TABLE)};

const struct guide health_guide = {
    "Health",
    "What limits this profile, each with its cure, and where the names of each object came from.",
    KEYS({ACT_SEARCH, "Search the page"})};

const struct guide output_guide = {
    "Output", "What the command has written. It is printed again when hotline quits.",
    KEYS({ACT_LAST, "Go to the end, and follow new output"}, {ACT_LEFT, "Scroll left"},
         {ACT_RIGHT, "Scroll right"}, {ACT_SEARCH, "Search the output"})};

const struct guide threads_guide = {
    "Threads",
    "A lane for each thread over time. Work is its part of all the samples; Run, Ready and Wait "
    "divide its own time. "
    "A cell shows the state that has most of it: a bar for running, r ready, l lock, c condition, "
    "s sleep, i io, p poll, w child, t stopped, o other. "
    "A dot is time without samples, and ← names the holder of a mutex.",
    KEYS({ACT_SELECT, "Zoom the other views to this row"},
         {ACT_UNFOLD, "Unfold a process or a pool"}, {ACT_FOLD, "Fold it again"},
         {ACT_ANNOTATE, "Annotate the place where it is"},
         {ACT_SEARCH, "Filter by name, command line or id"},
         {ACT_ORDER, "Order by share or by start"},
         {ACT_DETAILS, "Show the whole command line, and every state"},
         {ACT_FOLD_ALL, "Fold everything"}, {ACT_PROBE, ""}, {ACT_HOTTEST, ""}, {ACT_REVERSE, ""},
         {ACT_GROUP, ""}, {ACT_RECURSION, ""}, {ACT_START_UP, ""}, {ACT_ZOOM_OBJECT, ""},
         {ACT_ZOOM_THREAD, ""}, {ACT_ZOOM_KERNEL, ""})};

const struct guide annotation_guide = {
    "Annotation", ANNOTATION_GUIDE,
    KEYS({ACT_SELECT, "Follow a call or a jump, or show a line's instructions"}, {ACT_PROBE, NULL},
         {ACT_HOTTEST, "Go to the hottest line"}, {ACT_BACK, "Go back"})};

const struct guide picker_guide = {"Variables", "The variables that can be read at this place.",
                                   KEYS({ACT_SELECT, "Watch the variables that are ticked"})};

const struct guide processes_guide = {
    "Processes",
    "The processes that you may watch, busiest first. Debug says whether the program has the debug "
    "data for source lines and variables; build it with -g for that. To start a program instead, "
    "run: hotline -- COMMAND",
    KEYS({ACT_SELECT, "Watch this process"}, {ACT_SEARCH, "Filter by command line or process id"},
         {ACT_ORDER, "Order by CPU, memory, process id or command"})};
