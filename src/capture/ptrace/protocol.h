/* What hotline and its tracer process say to each other. Both are the same program, so structures
 * cross as they are. Each client has a stream socket of its own. */
#pragma once

#include <linux/perf_event.h>
#include <stdatomic.h>

#include "capture/record.h"

/* It does not contain "hotline", so that pkill and killall spare it. */
#define TRACER_NAME "hl-tracer"

enum { DEBUG_REGISTERS = 4 };

/* The target is traced while at least one of these has joined. Once the labeller has, the samples
 * go to it, each with its thread held, and the sampler gets only their weights. */
enum tracer_client { CLIENT_SAMPLER, CLIENT_PROBER, CLIENT_LABELLER, CLIENT_COUNT };

struct tracer_join {
    struct perf_event_attr attr; /* what the client's samples hold */
    uint64_t interval;           /* between samples; 0 for none */
    bool before_exec;            /* see target_is_waiting() */
};

enum trap_mode {
    TRAP_RESTING, /* a thread that hits it is disarmed, and nothing is reported */
    TRAP_BURST,   /* threads that run are armed, one after another; none is woken */
    TRAP_ARMED,   /* every thread is armed */
    TRAP_GONE,    /* every thread is disarmed, and the sites are forgotten */
};

/* The trap on which a dynamic linker tells of new code. Its hits report only the mappings. */
#define LOADER_TRAP UINT32_MAX

/* An instruction of a file, wherever a process maps it. */
struct tracer_site {
    uint32_t trap, part;    /* the client's own numbers */
    uint64_t device, inode; /* as mapping records give them */
    uint64_t offset;
    uint64_t semaphore; /* how far it is from the instruction to its marker's; 0 for none */
    bool has_budget;    /* it is disarmed while its hits cannot be delivered */
    bool is_timed;      /* what a stop costs is measured there */
};

/* The part of a hit that is no site's: its thread has just read or written a watched word. */
#define RETURN_PART UINT32_MAX

/* The word on a thread's stack that holds a call's return address. */
struct return_watch {
    uint64_t address; /* 0 for none */
    uint32_t trap;
    bool skips_sites; /* of that trap, meanwhile */
};

enum request_kind {
    TRACER_ADOPT, /* names a process for the next join, whose parent may have left the target */
    TRACER_JOIN,  /* is answered, after the records of all that exists */
    TRACER_LEAVE, /* REPORT_END follows */
    TRACER_SITE,  /* adds one, at rest */
    TRACER_MODE,
    TRACER_REGISTERS, /* how many debug registers the tracer may use */
    TRACER_SYNC,      /* is answered once the earlier requests are in force */
    TRACER_RETURN, /* for a held thread; it lasts until the next for its trap, or that trap's rest
                    */
    TRACER_RESUME,
    TRACER_INSPECT, /* stops the thread `pid` for the labeller, which gets a sample of no period */
    TRACER_QUEUED,  /* the sampler also wants to know where threads wait for a CPU */
};

struct tracer_request {
    enum request_kind kind;
    union {
        struct tracer_join join;
        struct tracer_site site;
        struct {
            uint32_t trap;
            enum trap_mode mode;
        };
        struct {
            pid_t watcher;
            struct return_watch watch;
        };
        pid_t pid;
        uint32_t registers;
        uint64_t hold;
    };
};

enum report_kind {
    REPORT_ANSWER,
    REPORT_RECORD,  /* the prober's samples are hits, and have their trap as their event */
    REPORT_TIME,    /* every record before it has been sent */
    REPORT_HELD,    /* ends the records of a hold, whose thread waits for TRACER_RESUME */
    REPORT_WARNING, /* with text for the user */
    REPORT_END,
};

/* What follows a report, each part padded to 8 bytes. */
enum report_part { PART_TEXT, PART_CHAIN, PART_REGISTERS, PART_STACK, PART_THREAD, PART_COUNT };

struct tracer_report {
    enum report_kind kind;
    uint32_t sizes[PART_COUNT];
    uint64_t hold; /* counts from 1; 0 if no thread waits for this */
    union {
        struct {
            uint32_t answer; /* counts from 1 */
            int code;        /* an errno, for thread `tid` */
            pid_t tid;
        };
        struct {
            struct record record; /* its pointers are set by the receiver */
            uint32_t part;        /* of a hit's site */
            uint64_t held;        /* how long its thread's earlier stops have held it up, in all */
            uint64_t delay; /* since its thread's last hit, the time that it lost by that; 0 if not
                               known */
        };
        struct {
            uint64_t time, frequency;
        };
    };
};

/* Memory that both processes share. */
struct tracer_page {
    /* A client that is stopped or stuck loses its holds: those up to this one are over. */
    _Atomic uint64_t given_up[CLIENT_COUNT];
};
