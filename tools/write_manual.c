/* Usage: write_manual hotline.1|hotline.bash|hotline.zsh|hotline.fish|keys.md|options.md
 * Writes that file's contents to stdout. */
#include <unistd.h>

#include "base/file.h"
#include "cli/manual/manual.h"

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*add)(struct buf *out);
    } files[] = {{"hotline.1", manual_add_page},     {"hotline.bash", manual_add_bash},
                 {"hotline.zsh", manual_add_zsh},    {"hotline.fish", manual_add_fish},
                 {"keys.md", manual_add_key_tables}, {"options.md", manual_add_option_tables}};
    struct buf text = {0};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (argc == 2 && !strcmp(argv[1], files[i].name))
            files[i].add(&text);
    bool failed = !text.length || file_write_all(STDOUT_FILENO, text.data, text.length);
    buf_free(&text);
    return failed;
}
