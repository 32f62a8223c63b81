#include "pipeline/storer.h"

#include "base/traffic.h"
#include "base/workers.h"

struct store {
    struct storer *storer;
    const float *values;
    struct range planes;
};

struct download {
    const struct storer *storer;
    const float *plane;
    float *staging;
};

static size_t piece_values(const struct storer *storer)
{
    return storer->plan->write_piece_rows * storer->nx;
}

bool storer_create(struct storer *storer, const struct method *method, const struct plan *plan,
                   struct backend *backend, struct sink sink, struct error *error)
{
    *storer = (struct storer){
        .backend = backend, .plan = plan, .sink = sink, .nx = method->nx, .ny = method->ny};
    /* Pinning takes long enough to show in a run of one slice. */
    storer->staging = backend->ops->alloc(
        backend, MEMORY_STAGING,
        size_min(plan->movers, plan->limits.planes) * piece_values(storer) * sizeof(float), error);
    return storer->staging;
}

void storer_destroy(struct storer *storer)
{
    if (storer->staging)
        storer->backend->ops->release(storer->backend, MEMORY_STAGING, storer->staging);
}

static const float *fetch_rows(void *context, struct range rows, struct error *error)
{
    const struct download *download = context;
    struct backend *backend = download->storer->backend;
    const size_t nx = download->storer->nx;
    const bool ok =
        backend->ops->copy(backend, download->staging, download->plane + rows.begin * nx,
                           range_length(rows) * nx * sizeof(float), error);
    return ok ? download->staging : NULL;
}

static bool store_plane(void *context, size_t plane, size_t mover, struct error *error)
{
    const struct store *store = context;
    struct storer *storer = store->storer;
    struct download download = {storer, store->values + plane * storer->ny * storer->nx,
                                storer->staging + mover * piece_values(storer)};
    const struct slice_source source = {storer->plan->write_piece_rows, fetch_rows, &download};
    if (!storer->sink.write(storer->sink.context, store->planes.begin + plane, &source, error))
        return false;
    traffic_count(TRAFFIC_WRITTEN, storer->ny * storer->nx * sizeof(float));
    storer->planes_stored++;
    return true;
}

bool storer_store(struct storer *storer, const float *values, struct range planes,
                  struct error *error)
{
    struct store store = {storer, values, planes};
    return workers_run(storer->plan->movers, range_length(planes), store_plane, &store, error);
}
