#include "io/output/sheet.h"

#include "base/memory.h"

#include <string.h>

enum {
    LONGEST_SIDE = 4096, /* of all tiles together */
    SHORTEST_TILE = 128, /* to which a small slice is enlarged */
    SMALLEST_DOT = 2,
    DOTS_ALONG_A_TILE = 100,
    GAP = 4,
};

struct sheet {
    const struct volume_description *volume;
    size_t shrink, enlarge; /* voxels along a pixel, and pixels along a voxel; one of them is 1 */
    size_t tile_width, tile_height, label_height;
    size_t cell_width, cell_height, columns; /* a cell holds a label, its tile and a gap */
    size_t width, height;
    float values[]; /* zero but where this rank took them, so that a sum joins the ranks exactly */
};

static struct sheet lay_out(const struct volume_description *volume)
{
    struct sheet sheet = {.volume = volume, .columns = 1};
    size_t letters = 0;
    for (size_t slice = 0; slice < volume->nz; slice++)
        letters = size_max(letters, strlen(volume->series->labels[slice]));
    while (sheet.columns * sheet.columns < volume->nz)
        sheet.columns++;

    const size_t side = size_max(volume->nx, volume->ny);
    sheet.shrink = size_divide_up(side * sheet.columns, LONGEST_SIDE);
    sheet.enlarge = size_divide_up(SHORTEST_TILE, side);
    sheet.tile_width = size_divide_up(volume->nx, sheet.shrink) * sheet.enlarge;
    sheet.tile_height = size_divide_up(volume->ny, sheet.shrink) * sheet.enlarge;

    const size_t dot =
        size_max(size_min(sheet.tile_width, LONGEST_SIDE / 4) / DOTS_ALONG_A_TILE, SMALLEST_DOT);
    sheet.label_height = LETTER_HEIGHT * dot;
    sheet.cell_width = size_max(sheet.tile_width, (letters + 1) * LETTER_WIDTH * dot) + GAP;
    sheet.cell_height = sheet.label_height + sheet.tile_height + GAP;
    sheet.width = sheet.columns * sheet.cell_width;
    sheet.height = size_divide_up(volume->nz, sheet.columns) * sheet.cell_height;
    return sheet;
}

struct sheet *sheet_create(const struct volume_description *volume, struct error *error)
{
    const struct sheet layout = lay_out(volume);
    struct sheet *sheet =
        memory_alloc(1, sizeof *sheet + layout.width * layout.height * sizeof(float), error);
    if (sheet)
        *sheet = layout;
    return sheet;
}

static struct rectangle cell_of(const struct sheet *sheet, size_t slice)
{
    return (struct rectangle){slice % sheet->columns * sheet->cell_width,
                              slice / sheet->columns * sheet->cell_height, sheet->cell_width,
                              sheet->cell_height};
}

/* A pixel is the mean of its voxels: picking one would show a fine streak in some tiles only. */
void sheet_take(struct sheet *sheet, size_t slice, struct range rows, const float *values)
{
    const size_t nx = sheet->volume->nx, shrink = sheet->shrink, enlarge = sheet->enlarge;
    const struct rectangle cell = cell_of(sheet, slice);
    const float weight = 1 / (float)(shrink * shrink);
    float *tile = sheet->values + (cell.top + sheet->label_height) * sheet->width + cell.left;
    for (size_t y = rows.begin * enlarge; y < rows.end * enlarge; y++) {
        const float *row = values + (y / enlarge - rows.begin) * nx;
        float *pixels = tile + y / shrink * sheet->width;
        for (size_t pixel = 0; pixel < sheet->tile_width; pixel++) {
            const struct range voxels = range_piece((struct range){0, nx}, pixel / enlarge, shrink);
            for (size_t x = voxels.begin; x < voxels.end; x++)
                pixels[pixel] += weight * row[x];
        }
    }
}

void sheet_join(struct sheet *sheet, const struct comm *comm)
{
    comm_sum_to_first(comm, sheet->values, sheet->width * sheet->height);
}

static void frame_cell(const struct sheet *sheet, size_t slice, const struct picture *picture)
{
    const struct rectangle cell = cell_of(sheet, slice);
    if (slice >= sheet->volume->nz) {
        picture_fill(picture, cell, PICTURE_WHITE);
        return;
    }
    const struct rectangle label = {cell.left, cell.top, cell.width, sheet->label_height};
    const struct rectangle right = {cell.left + sheet->tile_width, cell.top,
                                    cell.width - sheet->tile_width, cell.height};
    const struct rectangle below = {cell.left, cell.top + cell.height - GAP, cell.width, GAP};
    picture_fill(picture, label, PICTURE_WHITE);
    picture_fill(picture, right, PICTURE_WHITE);
    picture_fill(picture, below, PICTURE_WHITE);
    picture_write(picture, label, sheet->volume->series->labels[slice]);
}

bool sheet_draw(const struct sheet *sheet, struct picture *picture, struct error *error)
{
    if (!picture_shade(picture, sheet->values, sheet->width, sheet->height, error))
        return false;
    for (size_t slice = 0; slice < size_round_up(sheet->volume->nz, sheet->columns); slice++)
        frame_cell(sheet, slice, picture);
    return true;
}
