/* The mappings of a virtual dataset, and the sources that they name. */
#pragma once

#include "io/frame_source.h"
#include "io/hdf5_input/objects.h"

struct mapping {
    struct name file, dataset; /* of the source */
    hid_t target;              /* a finite hyperslab of the virtual dataset, not empty */
    hid_t stored_selection;    /* of the source; see mapping_select */
};

/* These copy all the mappings for a moment, as does any call for a dataset's properties. So no list
 * of properties is kept open around another. */
bool dataset_is_virtual(hid_t dataset);
size_t mapping_count(hid_t dataset);

/* A mapping whose names hold a pattern is visited once for each of its sources. */
typedef bool mapping_function(void *context, const struct mapping *mapping, struct error *error);
bool mapping_visit_all(hid_t dataset, mapping_function *visit, void *context, struct error *error);

/* A new dataspace with what the mapping takes from a source of this extent. It may reach past. */
hid_t mapping_select(const struct mapping *mapping, const struct dataset_extent *source);

void mapping_explain_shortfall(hid_t dataset, const struct mapping *mapping, struct error *error);

hid_t selection_of_all(const struct dataset_extent *extent); /* as a hyperslab */
bool selection_fits(hid_t selection, const struct dataset_extent *extent);

struct virtual_source {
    char *key;
    struct error problem; /* STATUS_DONE if it opened and passed */
    struct dataset_extent extent;
    struct stack *stack; /* if `examine` made one */
};

/* Thousands of mappings may name one source, and each source is examined once. */
struct source_cache {
    bool (*examine)(struct source_cache *cache, hid_t dataset, struct stack **stack,
                    struct error *error);
    void *context;
    void *tree;
};

/* Returns NULL only when memory runs out. */
const struct virtual_source *source_cache_get(struct source_cache *cache, hid_t dataset,
                                              const struct mapping *mapping, struct error *error);
void source_cache_clear(struct source_cache *cache);
