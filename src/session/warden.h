/* The warden ends a live run on time, on a thread that writes nothing, so that no blocked output
 * can leave a trap in the target. Private to src/session; main thread. */
#pragma once

#include "session/session.h"

enum run_verdict { VERDICT_NONE, VERDICT_STOPPED, VERDICT_EXITED, VERDICT_TIMED_OUT };

/* When the duration is over, the target ends or an ending signal comes, it disarms the watches and
 * stops the source. Unless the target ended, it then terminates a command. Outside the browser it
 * also rests the watches for Ctrl-Z. */
struct warden *warden_start(struct session *session);
/* These accept NULL. */
void warden_free(struct warden *warden);
/* Known before the source is stopped. */
enum run_verdict warden_verdict(const struct warden *warden);
/* The run has been stopped by hand, and a command is to go on. */
void warden_dismiss(struct warden *warden);
