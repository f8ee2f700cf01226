/* Why samples that were taken are missing, and what to tell the user. Any thread. */
#pragma once

/* Recordings hold these numbers. */
enum loss {
    LOSS_UNREAD,      /* no room in a ring or a queue */
    LOSS_SPOOL_CAP,   /* past what a live run keeps for saving */
    LOSS_SPOOL_SPACE, /* the spool could not be written */
    LOSS_KINDS,
};

struct loss_info {
    const char *problem, *advice;
    const char *reason; /* what follows "because" */
};

extern const struct loss_info loss_infos[LOSS_KINDS];
