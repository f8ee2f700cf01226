#include "base/intern.h"

#include <pthread.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/map.h"

MAP_DEFINE(text_by_hash, uint64_t, const char *);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct text_by_hash texts;
static struct arena storage;

const char *intern_n(const char *text, size_t length)
{
    length = strnlen(text, length);
    uint64_t hash = hash_bytes(text, length);
    const char *found = NULL;
    pthread_mutex_lock(&lock);
    /* Texts whose hashes collide take the following hash values. */
    for (; !found; hash++) {
        const char **held = text_by_hash_insert(&texts, hash, NULL);
        if (!*held)
            found = *held = arena_strndup(&storage, text, length);
        else if (!strncmp(*held, text, length) && !(*held)[length])
            found = *held;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

const char *intern(const char *text)
{
    return intern_n(text, strlen(text));
}

const char *intern_printf(const char *format, ...)
{
    struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    const char *interned = intern(buf_text(&text));
    buf_free(&text);
    return interned;
}
