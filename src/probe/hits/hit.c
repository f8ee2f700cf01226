#include "probe/hits/hit.h"

#include "base/text.h"

static void free_attached(struct attachment *attachment)
{
    hit_free((struct hit *)attachment);
}

struct hit *hit_new(const struct probe *probe, const struct probe_site *site)
{
    struct hit *hit = xcalloc(1, sizeof *hit + probe->values.count * sizeof *hit->values);
    hit->attachment.free = free_attached;
    hit->probe = probe;
    hit->site = site;
    for (size_t i = 0; i < probe->values.count; i++) {
        hit->values[i].type = &site->fetches[i].type;
        hit->values[i].missing = site->fetches[i].missing;
    }
    return hit;
}

void hit_free(struct hit *hit)
{
    for (size_t i = 0; i < hit->probe->values.count; i++)
        value_free(&hit->values[i]);
    vec_free(&hit->stack);
    free(hit);
}

size_t hit_weight(const struct hit *hit)
{
    size_t bytes = sizeof *hit + hit->probe->values.count * sizeof *hit->values;
    for (size_t i = 0; i < hit->probe->values.count; i++)
        bytes += value_weight(&hit->values[i]);
    return bytes;
}

void hits_free(hit_vec *hits)
{
    vec_each (hit, hits)
        hit_free(*hit);
    vec_free(hits);
}

void hit_format_values(struct buf *out, const struct hit *hit)
{
    for (size_t i = 0; i < hit_value_count(hit); i++) {
        buf_puts(out, i ? "  " : "");
        text_add_safe(out, hit->probe->values.items[i].key);
        buf_puts(out, " = ");
        value_format(out, &hit->values[i]);
    }
}
