/* The picture has the xy cut at its top left, the xz cut below that and the zy cut to its right. */
#include "io/output/preview.h"

#include "base/memory.h"
#include "comm/comm.h"

#include <stdlib.h>

enum {
    LONGEST_SIDE = 1024,
    SHORTEST_SIDE = 32, /* to which shrinking may bring an axis */
    GAP = 2,
};

struct axis {
    size_t voxels, pixels;
};

struct preview {
    struct axis x, y, z;
    size_t width, height;
    float values[]; /* zero but where this rank took them, so that a sum joins the ranks exactly */
};

static struct axis axis_create(size_t voxels, size_t longest)
{
    const size_t in_scale = (voxels * LONGEST_SIDE + longest / 2) / longest;
    return (struct axis){voxels, size_min(voxels, size_max(in_scale, SHORTEST_SIDE))};
}

static size_t shown_voxel(struct axis axis, size_t pixel)
{
    return pixel * axis.voxels / axis.pixels;
}

/* The pixels that show one of these voxels. */
static struct range showing_pixels(struct axis axis, struct range voxels)
{
    return (struct range){size_divide_up(voxels.begin * axis.pixels, axis.voxels),
                          size_divide_up(voxels.end * axis.pixels, axis.voxels)};
}

struct preview *preview_create(size_t nx, size_t ny, size_t nz, struct error *error)
{
    const size_t longest = size_max(nx, size_max(ny, nz));
    const struct axis x = axis_create(nx, longest), y = axis_create(ny, longest),
                      z = axis_create(nz, longest);
    const size_t width = x.pixels + GAP + z.pixels, height = y.pixels + GAP + z.pixels;
    struct preview *preview =
        memory_alloc(1, sizeof *preview + width * height * sizeof(float), error);
    if (preview)
        *preview = (struct preview){x, y, z, width, height};
    return preview;
}

void preview_destroy(struct preview *preview)
{
    free(preview);
}

static void take_row(struct preview *preview, size_t picture_row, const float *row)
{
    float *pixels = preview->values + picture_row * preview->width;
    for (size_t x = 0; x < preview->x.pixels; x++)
        pixels[x] = row[shown_voxel(preview->x, x)];
}

void preview_take(struct preview *preview, size_t slice, struct range rows, const float *values)
{
    const size_t nx = preview->x.voxels, middle_row = preview->y.voxels / 2;
    const struct range ys = showing_pixels(preview->y, rows);
    if (slice == preview->z.voxels / 2)
        for (size_t y = ys.begin; y < ys.end; y++)
            take_row(preview, y, values + (shown_voxel(preview->y, y) - rows.begin) * nx);

    const struct range zs = showing_pixels(preview->z, (struct range){slice, slice + 1});
    if (range_length(zs) == 0)
        return;
    if (rows.begin <= middle_row && middle_row < rows.end)
        take_row(preview, preview->y.pixels + GAP + zs.begin,
                 values + (middle_row - rows.begin) * nx);
    float *column = preview->values + preview->x.pixels + GAP + zs.begin;
    for (size_t y = ys.begin; y < ys.end; y++)
        column[y * preview->width] =
            values[(shown_voxel(preview->y, y) - rows.begin) * nx + nx / 2];
}

void preview_remember(struct preview *preview, struct ledger *ledger)
{
    for (size_t i = 0; i < preview->width * preview->height; i++)
        preview->values[i] = (float)ledger_sum(ledger, preview->values[i]);
}

void preview_join(struct preview *preview, const struct comm *comm)
{
    comm_sum_to_first(comm, preview->values, preview->width * preview->height);
}

bool preview_draw(const struct preview *preview, struct picture *picture, struct error *error)
{
    const size_t width = preview->width, height = preview->height;
    if (!picture_shade(picture, preview->values, width, height, error))
        return false;
    picture_fill(picture, (struct rectangle){0, preview->y.pixels, width, GAP}, PICTURE_WHITE);
    picture_fill(picture, (struct rectangle){preview->x.pixels, 0, GAP, height}, PICTURE_WHITE);
    return true;
}
