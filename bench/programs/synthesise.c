/* Writes a perf.data of any size and shape to stdout, with addresses inside a real ELF file. There
 * are 2,000 distinct stacks unless STACKS is given. With several processes, each lives for its part
 * of the samples and then exits.
 * Usage: synthesise ELF SAMPLES THREADS PROCESSES DEPTH [STACKS] */
#include <elf.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STACKS = 2000, ADDRESSES = 20000, DEEPEST = 4000, ROUND = 5000, FINISHED_ROUND = 68 };

#define BASE UINT64_C(0x7f0000000000)

static uint64_t now = 1000000000, written;

static void put(const void *bytes, size_t size)
{
    written += fwrite(bytes, 1, size, stdout);
}

static uint64_t pair(uint32_t first, uint32_t second)
{
    return (uint64_t)second << 32 | first;
}

static void put_task_record(uint32_t type, const void *body, size_t size, uint32_t pid)
{
    uint64_t trailer[] = {pair(pid, pid), now++};
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER,
                                       (uint16_t)(sizeof header + size + sizeof trailer)};
    put(&header, sizeof header);
    put(body, size);
    put(trailer, sizeof trailer);
}

static void start_process(uint32_t pid, const char *path, const Elf64_Phdr *code)
{
    struct {
        uint64_t ids, start, length, offset;
        char path[512];
    } map = {pair(pid, pid), BASE, code->p_filesz, code->p_offset, ""};
    snprintf(map.path, sizeof map.path, "%s", path);
    struct {
        uint64_t ids;
        char name[8];
    } comm = {pair(pid, pid), "synth"};
    put_task_record(PERF_RECORD_COMM, &comm, sizeof comm, pid);
    put_task_record(PERF_RECORD_MMAP, &map, sizeof map, pid);
}

static uint64_t scramble(uint64_t number)
{
    number = (number + 1) * 0x9e3779b97f4a7c15;
    return (number ^ number >> 29) * 0xbf58476d1ce4e5b9 >> 16;
}

static void put_sample(uint32_t pid, uint32_t tid, uint64_t stack, uint64_t depth, uint64_t size)
{
    static uint64_t words[6 + DEEPEST];
    uint64_t *chain = words + 6;
    /* Stacks share their outer frames, and differ in the innermost ten. */
    for (uint64_t i = 0; i < depth; i++)
        chain[i] = BASE + scramble(scramble(i < 10 ? stack * 10 + i : i) % ADDRESSES) % size;
    memcpy(
        words,
        (uint64_t[]){chain[0], pair(pid, tid), now += 25000, 25000, depth + 1, PERF_CONTEXT_USER},
        6 * sizeof *words);
    struct perf_event_header header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                                       (uint16_t)(sizeof header + (6 + depth) * sizeof *words)};
    put(&header, sizeof header);
    put(words, (6 + depth) * sizeof *words);
}

static void put_header(uint64_t data_size)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = PERF_ATTR_SIZE_VER3,
                                   .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                  PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                                                  PERF_SAMPLE_CALLCHAIN,
                                   .exclude_kernel = 1,
                                   .sample_id_all = 1};
    uint64_t stride = attr.size + 16, no_ids[2] = {0};
    uint64_t header[13] = {0, 104, stride, 104, stride, 104 + stride, data_size};
    memcpy(header, "PERFILE2", sizeof *header);
    put(header, sizeof header);
    put(&attr, attr.size);
    put(no_ids, sizeof no_ids);
    written = 0;
}

static int find_code(const char *path, Elf64_Phdr *code)
{
    Elf64_Ehdr header;
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    int found = 0;
    if (fread(&header, sizeof header, 1, file) && !fseek(file, (long)header.e_phoff, SEEK_SET))
        for (int i = 0; !found && i < header.e_phnum && fread(code, sizeof *code, 1, file); i++)
            found = code->p_type == PT_LOAD && code->p_flags & PF_X;
    fclose(file);
    return found;
}

int main(int argc, char **argv)
{
    Elf64_Phdr code;
    if (argc < 6 || !find_code(argv[1], &code))
        return 2;
    uint64_t samples = strtoull(argv[2], NULL, 10), threads = strtoull(argv[3], NULL, 10);
    uint64_t processes = strtoull(argv[4], NULL, 10), depth = strtoull(argv[5], NULL, 10);
    uint64_t stacks = argc > 6 ? strtoull(argv[6], NULL, 10) : STACKS;
    if (!stacks || !threads || !processes || !depth || depth > DEEPEST)
        return 2;
    put_header(0);
    for (uint64_t process = 0, sample = 0; process < processes; process++) {
        uint32_t pid = (uint32_t)(1000 + process * threads);
        start_process(pid, argv[1], &code);
        for (uint32_t tid = pid + 1; tid < pid + threads; tid++) {
            uint64_t start[] = {pair(pid, pid), pair(tid, pid), now};
            put_task_record(PERF_RECORD_FORK, start, sizeof start, pid);
        }
        for (; sample < samples * (process + 1) / processes; sample++) {
            put_sample(pid, pid + (uint32_t)(sample % threads), scramble(sample) % stacks, depth,
                       code.p_filesz);
            if (sample % ROUND == 0)
                put(&(struct perf_event_header){FINISHED_ROUND, 0, 8}, 8);
        }
        uint64_t ending[] = {pair(pid, 1), pair(pid, 1), now};
        put_task_record(PERF_RECORD_EXIT, ending, sizeof ending, pid);
    }
    rewind(stdout);
    put_header(written);
    return fclose(stdout) != 0;
}
