/* Maps each file as code, and prints how many milliseconds pass until process PID has it mapped.
 * Usage: mapper PID FILE.... */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static long milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int has_mapped(const char *pid, const char *path)
{
    char line[4096];
    snprintf(line, sizeof line, "/proc/%s/maps", pid);
    FILE *maps = fopen(line, "r");
    int found = 0;
    while (!found && fgets(line, sizeof line, maps))
        found = strstr(line, path) != NULL;
    fclose(maps);
    return found;
}

int main(int count, char **paths)
{
    for (int i = 2; i < count; i++) {
        long start = milliseconds();
        if (mmap(0, 4096, PROT_EXEC, MAP_PRIVATE, open(paths[i], O_RDONLY), 0) == MAP_FAILED)
            return 1;
        while (!has_mapped(paths[1], paths[i]))
            usleep(2000);
        fprintf(stderr, "waited %ld\n", milliseconds() - start);
    }
    return 0;
}
