/* Config files, themes and ~/.perfconfig. */
#include "config/parse.h"
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum config_dialect dialect = DIALECT_HOTLINE; dialect <= DIALECT_PERF; dialect++) {
        struct config config = {0};
        config_parse(&config, "input", (const char *)data, size, dialect);
        config_free(&config);
    }
    return 0;
}
