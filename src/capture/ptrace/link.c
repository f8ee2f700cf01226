#include "capture/ptrace/link.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/ptrace/tracer/main.h"
#include "capture/refusal.h"

#define ANSWER_PATIENCE (30 * NS_PER_SECOND)

enum { RECEIVE_BYTES = 256 << 10, SEND_PATIENCE_SECONDS = 1, CLOSE_PATIENCE_MS = 5000 };

struct tracer_channel {
    const struct scope *scope;
    const _Atomic uint64_t *given_up;
    int fd;
    bool is_gone;
    VEC(uint8_t) received;
    size_t taken;
    uint32_t asked; /* how many requests that are answered have been sent */
};

struct tracer_link {
    pid_t pid, command;
    int control; /* gives the command's id, and then its status; closing it ends the tracer */
    struct tracer_page *page;
    struct tracer_channel channels[CLIENT_COUNT];
};

static bool open_pair(int *ours, int *theirs)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return false;
    struct timeval patience = {.tv_sec = SEND_PATIENCE_SECONDS};
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    *ours = ends[0];
    *theirs = ends[1];
    return true;
}

static void close_our_ends(const struct tracer_link *link)
{
    close(link->control);
    for (size_t i = 0; i < CLIENT_COUNT; i++)
        close(link->channels[i].fd);
}

/* Returns 0 or an errno. */
static int fork_tracer(struct tracer_link *link, struct tracer_birth *birth)
{
    link->page = birth->page =
        mmap(NULL, sizeof *link->page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (link->page == MAP_FAILED || !open_pair(&link->control, &birth->control))
        return errno;
    for (size_t i = 0; i < CLIENT_COUNT; i++) {
        link->channels[i].scope = birth->scope;
        link->channels[i].given_up = &link->page->given_up[i];
        if (!open_pair(&link->channels[i].fd, &birth->channels[i]))
            return errno;
    }
    link->pid = fork();
    if (link->pid == 0) {
        close_our_ends(link);
        tracer_main(birth);
    }
    return link->pid < 0 ? errno : 0;
}

struct error *tracer_link_open(const struct scope *scope, pid_t command,
                               pid_t (*start_command)(void *argument), void *argument,
                               struct tracer_link **out)
{
    struct tracer_link *link = NEW(struct tracer_link, .control = -1);
    struct tracer_birth birth = {
        scope, command, start_command, argument, .hotline = getpid(), .control = -1};
    for (size_t i = 0; i < CLIENT_COUNT; i++)
        link->channels[i].fd = birth.channels[i] = -1;
    int code = fork_tracer(link, &birth);
    close(birth.control);
    for (size_t i = 0; i < CLIENT_COUNT; i++)
        close(birth.channels[i]);
    if (!code && start_command) {
        link->command = -EAGAIN;
        (void)!TEMP_FAILURE_RETRY(read(link->control, &link->command, sizeof link->command));
        code = MAX(-link->command, 0);
    }
    *out = code ? NULL : link;
    if (!code)
        return NULL;
    tracer_link_close(link);
    return error_advise(error_errno(code, "cannot start a process"), "raise the limit %s",
                        code == EMFILE ? "(ulimit -n)" : "on processes (ulimit -u) or memory");
}

void tracer_link_close(struct tracer_link *link)
{
    shutdown(link->control, SHUT_WR);
    if (link->pid > 0 && poll(&(struct pollfd){.fd = link->control}, 1, CLOSE_PATIENCE_MS) > 0)
        waitpid(link->pid, NULL, 0);
    close_our_ends(link);
    for (size_t i = 0; i < CLIENT_COUNT; i++)
        vec_free(&link->channels[i].received);
    if (link->page != MAP_FAILED)
        munmap(link->page, sizeof *link->page);
    free(link);
}

pid_t tracer_link_command(const struct tracer_link *link)
{
    return link->command;
}

int tracer_link_exit_fd(const struct tracer_link *link)
{
    return link->control;
}

bool tracer_link_has_ended(const struct tracer_link *link, int *status)
{
    int found = 128 + SIGTERM; /* which the command gets if the tracer ends first */
    if (recv(link->control, &found, sizeof found, MSG_PEEK | MSG_DONTWAIT) < 0)
        return false;
    *status = found;
    return true;
}

struct tracer_channel *tracer_link_channel(struct tracer_link *link, enum tracer_client client)
{
    return &link->channels[client];
}

void tracer_channel_send(struct tracer_channel *channel, struct tracer_request request)
{
    TEMP_FAILURE_RETRY(send(channel->fd, &request, sizeof request, MSG_NOSIGNAL));
}

int tracer_channel_fd(const struct tracer_channel *channel)
{
    return channel->is_gone ? -1 : channel->fd;
}

void tracer_channel_receive(struct tracer_channel *channel)
{
    size_t left = channel->received.count - channel->taken;
    vec_reserve(&channel->received, left + RECEIVE_BYTES);
    uint8_t *bytes = channel->received.items;
    memmove(bytes, bytes + channel->taken, left);
    ssize_t got = recv(channel->fd, bytes + left, RECEIVE_BYTES, MSG_DONTWAIT);
    channel->is_gone = got == 0 || (got < 0 && errno == ECONNRESET);
    channel->received.count = left + (size_t)MAX(got, 0);
    channel->taken = 0;
}

struct bytes tracer_report_part(const struct tracer_report *report, enum report_part part)
{
    const uint8_t *data = (const uint8_t *)(report + 1);
    for (enum report_part before = 0; before < part; before++)
        data += roundup(report->sizes[before], 8);
    return (struct bytes){data, part < PART_COUNT ? report->sizes[part] : 0};
}

/* The report at `*place`, which then moves past it; NULL if it has not come whole. */
static struct tracer_report *report_at(const struct tracer_channel *channel, size_t *place)
{
    if (channel->received.count - *place < sizeof(struct tracer_report))
        return NULL;
    struct tracer_report *report = (struct tracer_report *)(channel->received.items + *place);
    size_t end = (size_t)(tracer_report_part(report, PART_COUNT).data - channel->received.items);
    if (end > channel->received.count)
        return NULL;
    *place = end;
    return report;
}

bool tracer_channel_has_report(const struct tracer_channel *channel)
{
    return report_at(channel, &(size_t){channel->taken});
}

/* The reports that come before the answer stay to be taken. */
static struct tracer_report ask(struct tracer_channel *channel, struct tracer_request request)
{
    tracer_channel_send(channel, request);
    channel->asked++;
    size_t looked_at = 0;
    for (uint64_t deadline = clock_now() + ANSWER_PATIENCE;
         !channel->is_gone && clock_now() < deadline;) {
        poll(&(struct pollfd){channel->fd, POLLIN, 0}, 1, clock_ms_until(deadline));
        tracer_channel_receive(channel);
        for (const struct tracer_report *report; (report = report_at(channel, &looked_at));)
            if (report->kind == REPORT_ANSWER && report->answer == channel->asked)
                return *report;
    }
    return (struct tracer_report){.code = EPIPE};
}

struct error *tracer_channel_join(struct tracer_channel *channel, struct tracer_join join)
{
    struct tracer_report answer = ask(channel, (struct tracer_request){TRACER_JOIN, .join = join});
    if (answer.code == EPIPE)
        return error_new("the process " TRACER_NAME " was killed or stopped; start hotline again");
    if (answer.code == EINVAL)
        return error_new("this kernel cannot report on traced threads; use Linux 4.7 or later");
    return answer.code ? ptrace_explain(answer.code, answer.tid, channel->scope->is_command) : NULL;
}

void tracer_channel_sync(struct tracer_channel *channel)
{
    ask(channel, (struct tracer_request){.kind = TRACER_SYNC});
}

static struct words words_of(const struct tracer_report *report, enum report_part part)
{
    struct bytes bytes = tracer_report_part(report, part);
    return (struct words){bytes.data, bytes.size / 8};
}

static void point_into_parts(struct tracer_report *report)
{
    struct record *record = &report->record;
    const char *text = (const char *)tracer_report_part(report, PART_TEXT).data;
    if (record->kind == RECORD_MMAP)
        record->mmap.path = text;
    if (record->kind == RECORD_COMM)
        record->comm.name = text;
    if (record->kind == RECORD_COMMAND_LINE)
        record->command_line = text;
    if (record->kind == RECORD_SAMPLE) {
        record->sample.chain = words_of(report, PART_CHAIN);
        record->sample.regs = words_of(report, PART_REGISTERS);
        record->sample.stack = tracer_report_part(report, PART_STACK);
    }
}

const struct tracer_report *tracer_channel_next(struct tracer_channel *channel)
{
    for (struct tracer_report *report; (report = report_at(channel, &channel->taken));) {
        if (report->kind == REPORT_RECORD)
            point_into_parts(report);
        if (report->kind == REPORT_HELD)
            tracer_channel_send(channel,
                                (struct tracer_request){TRACER_RESUME, .hold = report->hold});
        else if (report->kind != REPORT_ANSWER)
            return report;
    }
    return NULL;
}

bool tracer_channel_is_held(const struct tracer_channel *channel,
                            const struct tracer_report *report)
{
    return report->hold > *channel->given_up;
}
