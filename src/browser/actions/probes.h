/* The actions of the Probes view, in the form of browser/actions.h. */
#pragma once

#define PROBES_ACTIONS(X)                                                                          \
    X(ACT_NEXT_PANE, "next-pane", IN_PROBES, "Tab", "Go to the probes, the hits or the callers")   \
    X(ACT_TOGGLE_PROBE, "toggle-probe", IN_PROBES, "Space", "Disable or enable the probe")         \
    X(ACT_EDIT_PROBE, "edit-probe", IN_PROBES, "m", "Edit the probe's definition")                 \
    X(ACT_PROBE_CONDITION, "probe-condition", IN_PROBES, "c", "Keep only hits that pass a test")   \
    X(ACT_ALL_HITS, "all-hits", IN_PROBES | IN_ANNOTATION, "A",                                    \
      "Take every hit, or sample them again")                                                      \
    X(ACT_REMOVE_PROBE, "remove-probe", IN_PROBES | IN_ANNOTATION, "x Del", "Remove the probe")
