#include "capture/losses.h"

const struct loss_info loss_infos[LOSS_KINDS] = {
    [LOSS_UNREAD] = {.problem = "lost-samples",
                     .reason = "they came faster than they were read",
                     .advice = "sample less often (-F), or use larger rings (-m)"},
    [LOSS_SPOOL_CAP] = {.problem = "partial-recording",
                        .reason = "a live run keeps only 256 MiB for saving",
                        .advice = "use hotline record for a long run"},
    [LOSS_SPOOL_SPACE] = {.problem = "partial-recording",
                          .reason = "the live run could not write its temporary files",
                          .advice = "point TMPDIR at a folder with room, or use hotline record"},
};
