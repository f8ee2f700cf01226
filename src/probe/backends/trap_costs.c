#include "probe/backends/trap_costs.h"

#include <errno.h>
#include <link.h>
#include <linux/hw_breakpoint.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/perf/ring.h"
#include "probe/backends/perf_trap.h"

enum { ROUNDS = 101, RING_BYTES = 64 << 10 };

/* Two functions that share their return. The kernel emulates the first instruction of one, and
 * steps that of the other, which must not be one that does nothing. */
extern const char timed_stepped[], timed_emulated[], timed_return[];
__asm__(".text\n.balign 16\n"
        ".globl timed_stepped, timed_emulated, timed_return\n" /* or -flto loses them */
        "timed_stepped:\n"
#if defined(__x86_64__)
        "mov %rdi, %rax\n"
        "timed_emulated: push %rbx\npop %rbx\n"
#else
        "mov x0, x1\n"
        "timed_emulated: nop\n"
#endif
        "timed_return: ret\n");

struct cost_trial {
    const struct trap *trap;
    bool with_uprobes;
    const char *entry;
    struct ring ring;
    struct trap_costs costs;
    int code; /* an errno */
};

/* Turns an address in the program, which comes first, into its offset in the file. */
static int find_offset(struct dl_phdr_info *info, size_t size, void *argument)
{
    uint64_t *address = argument;
    (void)size;
    for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++)
        if (at->p_type == PT_LOAD && *address - info->dlpi_addr - at->p_vaddr < at->p_filesz) {
            *address += at->p_offset - info->dlpi_addr - at->p_vaddr;
            break;
        }
    return 1;
}

static int open_trap(struct cost_trial *trial, const char *code, enum call_role role)
{
    struct perf_event_attr attr = trial->trap->host->attr;
    uint64_t address = (uintptr_t)code;
    perf_trap_request_call(trial->trap, role, &attr);
    attr.sample_type |= PERF_SAMPLE_TIME; /* which so comes first */
    attr.disabled = 0;
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    if (trial->with_uprobes) {
        dl_iterate_phdr(find_offset, &address);
        attr.type = (uint32_t)file_read_number("/sys/bus/event_source/devices/uprobe/type", -1);
        attr.uprobe_path = (uintptr_t) "/proc/self/exe";
        attr.probe_offset = address;
    } else {
        perf_trap_request_breakpoint(address, &attr);
    }
    int fd = perf_event_open(&attr, 0, (int)trial->ring.cpu);
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, trial->ring.fd))
        trial->code = errno;
    return fd;
}

static uint64_t median(uint64_t times[ROUNDS])
{
    qsort(times, ROUNDS, sizeof *times, compare_u64);
    return times[ROUNDS / 2];
}

/* Returns how long a call takes, and sets the time between its first sample and its last. */
static uint64_t time_calls(struct cost_trial *trial, uint64_t *between)
{
    uint64_t wholes[ROUNDS], gaps[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        uint64_t before = clock_now(), first = 0, last = 0;
        ((void (*)(void))(uintptr_t)trial->entry)();
        wholes[i] = clock_now() - before;
        ring_refresh(&trial->ring);
        for (struct bytes raw; (raw = ring_peek(&trial->ring)).size >= 16; first = first ?: last) {
            last = word_at(raw.data, 1);
            ring_consume(&trial->ring, raw.size);
        }
        gaps[i] = last - first;
    }
    *between = median(gaps);
    return median(wholes);
}

static void *run_trial(void *argument)
{
    struct cost_trial *trial = argument;
    struct trap_costs *costs = &trial->costs;
    int cpu = sched_getcpu();
    cpu_set_t only = {0};
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
    if ((trial->code = ring_open(&trial->ring, (uint32_t)cpu, RING_BYTES, RING_BYTES)))
        return NULL;
    int entry = open_trap(trial, trial->entry, ROLE_ENTRY);
    costs->entry = time_calls(trial, &costs->between);
    int exit = open_trap(trial, timed_return, ROLE_RETURN);
    uint64_t whole = time_calls(trial, &costs->between);
    costs->exit = whole - MIN(whole, costs->entry);
    close(exit);
    close(entry);
    ring_close(&trial->ring);
    return NULL;
}

struct error *trap_costs_measure(const struct trap *trap, bool with_uprobes, struct trap_costs *out)
{
    bool is_emulated = vec_any(site, &trap->probe->sites, site->call.is_emulated);
    struct cost_trial trial = {trap, with_uprobes,
                               .entry = is_emulated ? timed_emulated : timed_stepped};
    pthread_join(thread_start("trap costs", run_trial, &trial), NULL);
    *out = trial.costs;
    return trial.code ? error_new("cannot measure what a trap costs: %s; try --prober ptrace",
                                  strerror(trial.code))
                      : NULL;
}
