/* Going from one input to the next. Private to src/session. */
#pragma once

#include "session/session.h"

/* Reads text files at once, up to the next recording, which it starts. After the last input the
 * session has ended. */
MUST_CHECK struct error *session_open_next_input(struct session *session);
