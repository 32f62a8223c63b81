/* A scan that is nothing but images: a folder, a pattern or one file. */
#include "io/scan_format.h"

#include "base/memory.h"
#include "base/order.h"
#include "io/image_input/file_names.h"
#include "io/image_input/folder.h"
#include "io/image_input/image_file.h"
#include "io/image_input/listing.h"
#include "io/image_input/rearranged.h"
#include "io/image_input/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_UNDOUBTED_FLATS = 100 };

static bool recognises(const char *path)
{
    return listing_is_folder_or_pattern(path) || image_file_format(path);
}

/* In the flat's name or its folder's, unless the projections share the word. */
static bool is_marked(const char *flat, const char *projection, const char *words)
{
    return (file_name_has_any(flat, words) && !file_name_has_any(projection, words)) ||
           (file_name_has_any(name_parent(flat).text, words) &&
            !file_name_has_any(name_parent(projection).text, words));
}

/* As scan->flat_places has it, or NaN if the name does not tell. A refHST has the number of the
 * projection that follows it. */
static double place_by_name(const char *flat, const struct path_list *projections, size_t views)
{
    if (file_name_has_any(flat, "_refhst_") && views == projections->count) {
        size_t before = 0;
        while (before < views &&
               file_name_last_number(projections->paths[before]) < file_name_last_number(flat))
            before++;
        return (double)before - 0.5;
    }
    const bool early = is_marked(flat, projections->paths[0], "_before_pre_start_");
    const bool late = is_marked(flat, projections->paths[0], "_after_post_end_");
    return early == late ? NAN : early ? -0.5 : (double)views - 0.5;
}

struct placed_file {
    char *path;
    double place;
    size_t listed;
};

static int compare_places(const void *left, const void *right)
{
    const struct placed_file *a = left, *b = right;
    return a->place != b->place ? ORDER(a->place, b->place) : ORDER(a->listed, b->listed);
}

static bool note_places(const struct placed_file *files, size_t count, struct scan *scan,
                        struct error *error)
{
    const size_t flats = stack_shape(scan->stacks[STACK_FLATS]).frames;
    scan->flat_places = memory_alloc(flats, sizeof *scan->flat_places, error);
    for (size_t file = 0, flat = 0; scan->flat_places && file < count; file++) {
        struct stack *pages = image_file_open(files[file].path, error);
        if (!pages)
            return false;
        for (size_t page = 0; page < stack_shape(pages).frames && flat < flats; page++)
            scan->flat_places[flat++] = files[file].place;
        stack_destroy(pages);
    }
    return scan->flat_places;
}

/* If all the names tell when the flats were taken, they are put in that order. */
static bool open_flats(const struct scan_request *request, const struct path_list *projections,
                       struct path_list *files, struct scan *scan, struct error *error)
{
    struct placed_file *placed = memory_alloc(files->count, sizeof *placed, error);
    if (!placed)
        return false;
    const size_t views = stack_shape(scan->stacks[STACK_PROJECTIONS]).frames;
    bool known = true;
    for (size_t file = 0; known && file < files->count; file++) {
        char *path = files->paths[file];
        placed[file] = (struct placed_file){path, place_by_name(path, projections, views), file};
        known = !isnan(placed[file].place);
    }
    if (known)
        qsort(placed, files->count, sizeof *placed, compare_places);
    for (size_t file = 0; known && file < files->count; file++)
        files->paths[file] = placed[file].path;
    const bool ok = series_open_role(request, files, STACK_FLATS, scan, error) &&
                    (!known || note_places(placed, files->count, scan, error));
    free(placed);
    return ok;
}

/* A folder called ref may hold the scan of a reference sample, which has more frames than flats. */
static bool check_not_a_scan(const struct path_list *flats, const char *projection,
                             const struct scan *scan, struct error *error)
{
    const struct name folder = name_parent(flats->paths[0]);
    const size_t frames = stack_shape(scan->stacks[STACK_FLATS]).frames;
    const size_t views = stack_shape(scan->stacks[STACK_PROJECTIONS]).frames;
    return !file_name_has_any(folder.text, "_ref_refs_") ||
           strcmp(folder.text, name_parent(projection).text) == 0 ||
           (frames <= MOST_UNDOUBTED_FLATS && 2 * frames < views) ||
           BAD_INPUT(
               error,
               "the %zu frames in %s may be flats or the scan of another sample; give --flats "
               "PATH or --white LEVEL",
               frames, folder.text);
}

static bool find_references(const struct scan_request *request, const struct path_list *projections,
                            enum stack_role role, struct scan *scan, struct error *error)
{
    struct path_list files = {0};
    bool ok = !scan_uses(request, scan, role) ||
              folder_find_references(projections->paths[0], role, &files, error);
    if (ok && files.count > 0)
        ok = role == STACK_FLATS ? open_flats(request, projections, &files, scan, error) &&
                                       check_not_a_scan(&files, projections->paths[0], scan, error)
                                 : series_open_role(request, &files, role, scan, error);
    path_list_clear(&files);
    return ok;
}

static bool read_files(const struct scan_request *request, const struct path_list *files,
                       struct scan *scan, struct error *error)
{
    if (!series_open_role(request, files, STACK_PROJECTIONS, scan, error))
        return false;
    for (size_t file = 0; !scan->format && file < files->count; file++)
        scan->format = image_file_format(files->paths[file]);
    struct stack **pages = &scan->stacks[STACK_PROJECTIONS];
    if (request->sinograms || (stack_shape(*pages).frames == 1 && !request->is_volume)) {
        scan->pages = PAGES_SINOGRAMS;
        return (*pages = stack_of_sinograms(*pages, error));
    }
    return find_references(request, files, STACK_FLATS, scan, error) &&
           find_references(request, files, STACK_DARKS, scan, error);
}

static bool read_scan(const struct scan_request *request, struct scan *scan, struct error *error)
{
    struct path_list files = {0};
    const bool ok = folder_list_projections(request->path, &files, error) &&
                    read_files(request, &files, scan, error);
    path_list_clear(&files);
    return ok;
}

const struct scan_format image_scan_format = {recognises, read_scan};
