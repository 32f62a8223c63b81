#include "correct/metal.h"

#include "base/memory.h"

#include <stdlib.h>

struct inpainter {
    struct backend *backend;
    const struct metal *metal;

    /* On the device. */
    struct metal_run *runs;
    struct view_matrix *views;
};

struct inpainter *inpainter_create(struct backend *backend, const struct metal *metal,
                                   struct error *error)
{
    struct inpainter *self = memory_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    *self = (struct inpainter){
        backend, metal,
        backend_upload(backend, metal->runs, metal->run_count * sizeof *metal->runs, error),
        backend_upload(backend, metal->views, metal->view_count * sizeof *metal->views, error)};
    if (self->runs && self->views)
        return self;
    inpainter_destroy(self);
    return NULL;
}

void inpainter_destroy(struct inpainter *inpainter)
{
    if (!inpainter)
        return;
    backend_release(inpainter->backend, inpainter->runs);
    backend_release(inpainter->backend, inpainter->views);
    free(inpainter);
}

bool inpainter_apply(const struct inpainter *inpainter, float *attenuation, struct range views,
                     struct range rows, size_t columns, struct error *error)
{
    const struct metal *metal = inpainter->metal;
    struct range runs = {0, 0};
    for (size_t slice = 0; slice < metal->slice_count; slice++)
        if (range_length(range_overlap(metal->slices[slice].rows, rows)))
            runs = range_hull(runs, metal->slices[slice].runs);
    const struct trace_map trace = {attenuation,
                                    rows.begin,
                                    range_length(rows),
                                    columns,
                                    inpainter->runs + runs.begin,
                                    inpainter->views + views.begin,
                                    metal->fan};
    return range_length(runs) == 0 ||
           (map_trace(inpainter->backend, &trace,
                      (struct extent){1, range_length(views), range_length(runs)}, error) &&
            map_inpaint(inpainter->backend, &(struct inpaint_map){attenuation, columns},
                        (struct extent){1, 1, range_length(views) * trace.rows}, error));
}
