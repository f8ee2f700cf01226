#include "base/intern.h"

#include <pthread.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/map.h"
#include "base/vec.h"

MAP_DEFINE(text_by_hash, uint64_t, const char *);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct text_by_hash texts;
static struct arena storage;
static string_vec by_number;

/* A string's number lies just before it. */
static const char *store(const char *text, size_t length)
{
    uint32_t *number = arena_alloc(&storage, sizeof *number + length + 1);
    *number = (uint32_t)by_number.count + 1;
    return *vec_push(&by_number, memcpy(number + 1, text, length));
}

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
            found = *held = store(text, length);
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

const char *intern_vprintf(const char *format, va_list args)
{
    AUTO_FREE struct buf text = {0};
    buf_vprintf(&text, format, args);
    return intern(buf_text(&text));
}

const char *intern_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *interned = intern_vprintf(format, args);
    va_end(args);
    return interned;
}

uint32_t interned_number(const char *interned)
{
    return interned ? ((const uint32_t *)interned)[-1] : 0;
}

const char *interned_text(uint32_t number)
{
    pthread_mutex_lock(&lock);
    const char *text = number ? by_number.items[number - 1] : NULL;
    pthread_mutex_unlock(&lock);
    return text;
}
