/* hotline's side of the tracer: a process of its own that is the one ptrace tracer of the target,
 * and may be the parent of a command. It traces nothing until a client joins. When
 * hotline ends, in whatever way, it disarms and lets go of every thread. */
#pragma once

#include "base/error.h"
#include "capture/ptrace/protocol.h"
#include "capture/target/scope.h"

struct tracer_link;

/* Forks the tracer, which calls `start_command`, unless that is NULL, to fork the command. That
 * returns its id, or -1 with errno set. `command` is else that of a child of ours, or 0. The scope
 * must outlive the link. Main thread. */
MUST_CHECK struct error *tracer_link_open(const struct scope *scope, pid_t command,
                                          pid_t (*start_command)(void *argument), void *argument,
                                          struct tracer_link **out);
/* Waits a moment for the tracer to end. Until now, the command's zombie has kept its id from
 * naming a stranger. */
void tracer_link_close(struct tracer_link *link);

/* These three are for a command that is the tracer's child. Any thread. */
pid_t tracer_link_command(const struct tracer_link *link);
/* Readable once the command has ended, and from then on. */
int tracer_link_exit_fd(const struct tracer_link *link);
/* If it has, `status` gets its exit status, or 128+N for a signal. */
bool tracer_link_has_ended(const struct tracer_link *link, int *status);

/* One client's connection, which the link owns. One thread at a time, unless noted. */
struct tracer_channel;

struct tracer_channel *tracer_link_channel(struct tracer_link *link, enum tracer_client client);

/* The records of the tasks and mappings that exist are then ready to be taken. Blocks. */
MUST_CHECK struct error *tracer_channel_join(struct tracer_channel *channel,
                                             struct tracer_join join);
/* Any thread. */
void tracer_channel_send(struct tracer_channel *channel, struct tracer_request request);
/* Waits until the earlier requests are in force. */
void tracer_channel_sync(struct tracer_channel *channel);

/* To poll; -1 once the tracer is gone. */
int tracer_channel_fd(const struct tracer_channel *channel);
/* Takes in what has come. Does not block. */
void tracer_channel_receive(struct tracer_channel *channel);
/* The next report that has been taken in, valid until the next call of any of these but `send`; or
 * NULL. A held thread is resumed once all of its records have been asked past. */
const struct tracer_report *tracer_channel_next(struct tracer_channel *channel);
bool tracer_channel_has_report(const struct tracer_channel *channel);
struct bytes tracer_report_part(const struct tracer_report *report, enum report_part part);
/* To be asked after reading from a report's thread: whether it has stood still until now. */
bool tracer_channel_is_held(const struct tracer_channel *channel,
                            const struct tracer_report *report);
