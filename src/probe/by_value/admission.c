#include "probe/by_value/admission.h"

#include "base/vec.h"

enum { LABELS_PER_DOUBLING = 250, CANDIDATES_MAX = 4096 };

/* As Misra and Gries do: each loses one sight, so those that are common stay. */
static void thin_out(struct index_map *candidates)
{
    struct index_map kept = {0};
    map_each (slot, candidates)
        if (slot->value > 1)
            *index_map_insert(&kept, slot->key, NULL) = slot->value - 1;
    index_map_free(candidates);
    *candidates = kept;
}

label_value admission_label(struct admission *admission, const char *text, uint32_t weight)
{
    uint64_t hash = hash_bytes(text, strlen(text));
    const uint32_t *known = index_map_find(&admission->admitted, hash);
    if (known)
        return *known;
    if (admission->candidates.count >= CANDIDATES_MAX)
        thin_out(&admission->candidates);
    uint32_t *sights = index_map_insert(&admission->candidates, hash, NULL);
    uint64_t now = (uint64_t)*sights + weight;
    *sights = (uint32_t)MIN(now, UINT32_MAX);
    if (now >> MIN(admission->admitted.count / LABELS_PER_DOUBLING, 32) == 0)
        return 0;
    index_map_remove(&admission->candidates, hash);
    return *index_map_insert(&admission->admitted, hash, NULL) = interned_number(intern(text));
}

void admission_free(struct admission *admission)
{
    index_map_free(&admission->admitted);
    index_map_free(&admission->candidates);
}
