/* Everything that a key can do, named once. Help, hints and key bindings come from these lists. */
#pragma once

#include <stdbool.h>

#include "browser/actions/annotation.h"
#include "browser/actions/picker.h"
#include "browser/actions/probes.h"

/* Where an action applies. A key tries the actions of the view's scopes in the order of the
 * list, and then those of IN_ALL, until one is taken. */
enum key_scope {
    IN_ALL = 1 << 0,
    IN_ROWS = 1 << 1, /* functions, lines and trees */
    IN_FLAME = 1 << 2,
    IN_ANNOTATION = 1 << 3,
    IN_PICKER = 1 << 4,
    IN_PROBES = 1 << 5,
    IN_PROCESSES = 1 << 8,
    IN_PROFILE = IN_ROWS | IN_FLAME,
};

/* The views that have a tab: the action that shows each, as below, and then its title and the
 * function that makes it. */
#define NUMBERED_VIEWS(X)                                                                          \
    X(ACT_FUNCTIONS, "functions", IN_ALL, "1", "Functions view", "Functions", functions_view_new)  \
    X(ACT_LINES, "lines", IN_ALL, "2", "Lines view", "Lines", lines_view_new)                      \
    X(ACT_TREE, "tree", IN_ALL, "3", "Tree view", "Tree", tree_view_new)                           \
    X(ACT_FLAME, "flame", IN_ALL, "4", "Flame view", "Flame", flame_view_new)                      \
    X(ACT_PROBES, "probes", IN_ALL, "5", "Probes view", "Probes", probes_view_new)                 \
    X(ACT_HEALTH, "health", IN_ALL, "6", "Health view", "Health", health_view_new)                 \
    X(ACT_OUTPUT, "output", IN_ALL, "7", "Output view", "Output", output_view_new)                 \
    X(ACT_THREADS, "threads", IN_ALL, "8 T", "Threads view", "Threads", threads_view_new)

/* The enum, the name in a config file, the scopes, the default keys, and the help. Keys are
 * separated by spaces and named as in keys.h. */
#define COMMON_ACTIONS(X)                                                                          \
    X(ACT_UP, "up", IN_ALL, "Up k", "Move up")                                                     \
    X(ACT_DOWN, "down", IN_ALL, "Down j", "Move down")                                             \
    X(ACT_LEFT, "left", IN_ALL, "Left", "Fold, or move left")                                      \
    X(ACT_RIGHT, "right", IN_ALL, "Right", "Unfold, or move right")                                \
    X(ACT_PAGE_UP, "page-up", IN_ALL, "PgUp", "Move up a page")                                    \
    X(ACT_PAGE_DOWN, "page-down", IN_ALL, "PgDn", "Move down a page")                              \
    X(ACT_FIRST, "first", IN_ALL, "Home g", "Go to the top")                                       \
    X(ACT_LAST, "last", IN_ALL, "End G", "Go to the bottom")                                       \
    X(ACT_SELECT, "select", IN_ALL, "Enter", "Annotate, open or choose")                           \
    X(ACT_ESCAPE, "escape", IN_ALL, "Esc", "Close, clear the search or last filter, or go back")   \
    X(ACT_BACK, "back", IN_ALL, "q", "Go back, or quit from a numbered view")                      \
    X(ACT_QUIT, "quit", IN_ALL, "Ctrl-C", "Quit")                                                  \
    X(ACT_HELP, "help", IN_ALL, "? h F1", "Show the keys, and find an action by name")             \
    X(ACT_SEARCH, "search", IN_ALL, "/", "Filter or search")                                       \
    X(ACT_NEXT_MATCH, "next-match", IN_ALL, "n", "Go to the next match")                           \
    X(ACT_PREVIOUS_MATCH, "previous-match", IN_ALL, "N", "Go to the previous match")               \
    NUMBERED_VIEWS(X)                                                                              \
    X(ACT_FREEZE, "freeze", IN_ALL, "f", "Freeze the screen while sampling goes on")               \
    X(ACT_ZERO, "zero", IN_ALL, "z", "Forget the samples so far")                                  \
    X(ACT_WINDOW, "window", IN_ALL, "w", "Recent samples or the whole run")                        \
    X(ACT_EVENT, "event", IN_ALL, "e", "Choose the event")                                         \
    X(ACT_ELAPSED, "elapsed", IN_ALL, "u", "CPU time, or elapsed time with the waits")             \
    X(ACT_IDLE, "idle", IN_ALL, "I", "Show or hide idle threads in elapsed time")                  \
    X(ACT_EARLIER, "earlier", IN_ALL, "[", "Select a time range, or move it earlier")              \
    X(ACT_LATER, "later", IN_ALL, "]", "Select a time range, or move it later")                    \
    X(ACT_NARROWER, "narrower", IN_ALL, "{", "Halve the time range")                               \
    X(ACT_WIDER, "wider", IN_ALL, "}", "Double the time range")                                    \
    X(ACT_UNITS, "units", IN_ALL, "%", "Percent, samples or time")                                 \
    X(ACT_INLINES, "inlines", IN_ALL, "i", "Inlined functions apart or in their hosts")            \
    X(ACT_OWN_CODE, "own-code", IN_ALL, "O",                                                       \
      "Charge library code to the lines of yours that call it")                                    \
    X(ACT_PROCESSES, "processes", IN_ALL, "P", "List the machine's processes, to watch another")   \
    X(ACT_CHILDREN, "children", IN_ALL, "F",                                                       \
      "Start again with the child processes that already ran")                                     \
    X(ACT_GROWTH, "growth", IN_ALL, "M", "Show which lines touch new memory, or go back")          \
    X(ACT_BASELINE, "baseline", IN_ALL, "B", "Take a baseline to compare with, or drop it")        \
    X(ACT_ABSOLUTE, "absolute", IN_ALL, "A", "Compare with the baseline by time or by share")      \
    X(ACT_WRITE, "write", IN_ALL, "W", "Write to a file")                                          \
    X(ACT_STOP, "stop", IN_ALL, "X", "Stop loading or sampling, and keep what there is")           \
    X(ACT_THEME, "theme", IN_ALL, "Ctrl-T", "Switch to the next theme")                            \
    X(ACT_MOUSE, "mouse", IN_ALL, "Ctrl-O", "Turn the mouse off or on")                            \
    X(ACT_REDRAW, "redraw", IN_ALL, "Ctrl-L", "Redraw the screen")                                 \
    X(ACT_SUSPEND, "suspend", IN_ALL, "Ctrl-Z", "Suspend to the shell")

#define PROFILE_ACTIONS(X)                                                                         \
    X(ACT_ANNOTATE, "annotate", IN_PROFILE, "a", "Annotate the source and assembly")               \
    X(ACT_PROBE, "probe", IN_PROFILE | IN_ANNOTATION | IN_PROBES, "p", "Watch variables here")     \
    X(ACT_VALUES, "values", IN_PROFILE, "b",                                                       \
      "Choose or change the value that samples are labelled by")                                   \
    X(ACT_TIME_CALLS, "time-calls", IN_PROFILE | IN_ANNOTATION | IN_PROBES, "D",                   \
      "Time the function's calls, and profile the slow ones")                                      \
    X(ACT_HOTTEST, "hottest", IN_PROFILE | IN_ANNOTATION, "H", "Go to the hottest path or line")   \
    X(ACT_UNFOLD, "unfold", IN_PROFILE, "+", "Unfold; zoom into a flame")                          \
    X(ACT_FOLD, "fold", IN_PROFILE, "-", "Fold; zoom out of a flame")                              \
    X(ACT_UNFOLD_ALL, "unfold-all", IN_ROWS, "E", "Unfold everything")                             \
    X(ACT_FOLD_ALL, "fold-all", IN_PROFILE, "C", "Fold everything; show the whole flame")          \
    X(ACT_REVERSE, "reverse", IN_PROFILE, "r", "Callers or callees")                               \
    X(ACT_ORDER, "order", IN_ROWS | IN_PROCESSES, "o",                                             \
      "Order by self or total; processes by the next column")                                      \
    X(ACT_GROUP, "group", IN_ROWS, "s", "Group by function, line, file, object, thread or CPU")    \
    X(ACT_RECURSION, "recursion", IN_PROFILE, "R", "Fold direct recursion")                        \
    X(ACT_START_UP, "start-up", IN_PROFILE, "S", "Show or fold the frames that start a thread")    \
    X(ACT_DETAILS, "details", IN_PROFILE, "V", "Show the full name, file and figures")             \
    X(ACT_ZOOM_OBJECT, "zoom-object", IN_PROFILE, "d", "Zoom to this object")                      \
    X(ACT_ZOOM_THREAD, "zoom-thread", IN_PROFILE, "t", "Zoom to this row's busiest thread")        \
    X(ACT_ZOOM_KERNEL, "zoom-kernel", IN_PROFILE, "K", "Zoom to the kernel")

#define PROCESSES_ACTIONS(X)                                                                       \
    X(ACT_PROCESS_TREE, "process-tree", IN_PROCESSES, "t", "A tree or a flat list")

#define ACTIONS(X)                                                                                 \
    ANNOTATION_ACTIONS(X)                                                                          \
    PICKER_ACTIONS(X) PROBES_ACTIONS(X) PROFILE_ACTIONS(X) PROCESSES_ACTIONS(X) COMMON_ACTIONS(X)

#define ACTION_ID(id, ...) id,
enum action { ACTIONS(ACTION_ID) ACT_COUNT };

/* Those of IN_ALL that steer the profile, and so do nothing under a dialog. */
static inline bool action_steers_profile(enum action action)
{
    return action > ACT_PREVIOUS_MATCH && action < ACT_THEME;
}

#define VIEW_TAB(id, ...) TAB_OF_##id,
enum { NUMBERED_VIEWS(VIEW_TAB) VIEW_COUNT };
