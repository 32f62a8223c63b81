#include "solver/iterative/effort.h"

#include "solver/iterative/sweep.h"

/* Uses of the system on whole vectors. Those on the thin weights of a planar geometry are too
 * small to count. */
struct effort {
    size_t forwards; /* over all views */
    size_t backs;    /* over a subset */
    size_t halos;
};

static struct effort effort_of(const struct iterative_request *request, bool roomy)
{
    const struct recipe *recipe = &request->recipe;
    const size_t rounds = recipe->iterations, subsets = recipe->subsets;
    const size_t spatial = !request->setup.planar;
    const size_t thick = spatial || request->arrays[ARRAY_DATA_MASK].read;
    const size_t weights = thick * subsets,
                 once = sweep_keeps_weights(subsets, roomy) ? weights : 0;
    const size_t pass = subsets + weights - once;
    const size_t margin = recipe->fills_margin ? MARGIN_STEPS + thick : 0;
    const size_t passes = recipe->dart.first_steps + rounds * recipe->dart.inner_steps;
    switch (recipe->algorithm) {
    case ALGORITHM_CGLS:
        return (struct effort){margin + 1 + rounds, margin + rounds, 0};
    case ALGORITHM_EM:
        return (struct effort){rounds, thick + once + rounds * pass, 0};
    case ALGORITHM_TV:
        return (struct effort){spatial + rounds, thick + rounds, 2 * rounds};
    case ALGORITHM_DART:
        return (struct effort){1 + rounds + passes, once + passes * pass, 2 * rounds};
    default:
        return (struct effort){spatial + rounds, once + rounds * pass, 0};
    }
}

/* The planes of one slab that lie in the halos of the others. */
static size_t halo_planes(const struct partition *partition, size_t slab)
{
    size_t planes = 0;
    for (size_t other = 0; partition->halo > 0 && other < partition->slabs; other++)
        planes += other == slab ? 0 : range_length(partition_halo(partition, slab, other));
    return planes;
}

void effort_foresee(const struct iterative_request *request, const struct partition *partition,
                    struct rank_grid ranks, struct traffic *by_rank)
{
    struct effort effort = effort_of(request, partition->roomy);
    effort.forwards++; /* for the last residual */
    effort.backs += request->start != NULL;
    const struct geometry *geometry = request->setup.geometry;
    const size_t plane_bytes =
        range_length(request->domain.y) * range_length(request->domain.x) * sizeof(float);
    const size_t row_bytes =
        geometry->view_count * geometry->columns * sizeof(float) / ranks.view_ranges;
    struct range rows[ranks.slabs];
    partition_all_rows(partition, rows);
    for (size_t rank = 0; team_has_rank(ranks, rank); rank++) {
        const size_t slab = team_slab(ranks, rank);
        const size_t slab_bytes = range_length(partition_box(partition, slab).z) * plane_bytes;
        by_rank[rank].bytes[TRAFFIC_SENT] +=
            effort.forwards * partition_shared_rows(partition, rows, slab) * row_bytes +
            effort.backs * reducer_sent_bytes(slab_bytes, ranks.view_ranges) +
            effort.halos * halo_planes(partition, slab) * plane_bytes;
    }
}
