/* Picks the projections among the images of a folder or a pattern. */
#include "io/image_input/folder.h"

#include "io/image_input/file_names.h"
#include "io/image_input/file_order.h"
#include "io/image_input/listing.h"

#include <stdint.h>
#include <string.h>

static size_t fewest_role_words(const struct path_list *images)
{
    size_t fewest = SIZE_MAX;
    for (size_t image = 0; image < images->count; image++)
        fewest = size_min(fewest, file_name_role_words(images->paths[image]));
    return fewest;
}

/* Slices that an earlier run left in the scan's folder are no rivals to its frames. */
static bool holds_projections(const struct listing *listing)
{
    return listing->images.count > 0 && fewest_role_words(&listing->images) == 0 &&
           !file_names_match(listing->images.paths[0], "slice_0.tiff");
}

/* Replaces the listing with that of its one subfolder of projections, if it has one. */
static bool descend(const char *path, struct listing *listing, struct error *error)
{
    struct listing chosen = {0};
    const char *chosen_path = NULL;
    bool ok = true;
    for (size_t item = 0; ok && item < listing->folders.count; item++) {
        const char *folder = listing->folders.paths[item];
        struct listing inner = {0};
        ok = file_name_role_words(folder) > 0 || listing_search_folder(folder, &inner, error);
        if (ok && holds_projections(&inner)) {
            ok = !chosen_path ||
                 BAD_INPUT(error, "%s has frames in both %s and %s; name one of them", path,
                           chosen_path, folder);
            listing_clear(&chosen);
            chosen = inner;
            chosen_path = folder;
        } else {
            listing_clear(&inner);
        }
    }
    if (chosen_path) {
        listing_clear(listing);
        *listing = chosen;
    }
    return ok;
}

/* The first file of a split stack lacks the counter of the rest. Takes it out; "" if none. */
static struct name take_first_part(struct path_list *images)
{
    const size_t fewest = fewest_role_words(images);
    struct name first = {""};
    for (size_t image = 0; !*first.text && image < images->count; image++)
        if (file_name_role_words(images->paths[image]) == fewest)
            first = file_name_first_part(images->paths[image]);
    for (size_t image = 0; image < images->count; image++) {
        if (strcmp(images->paths[image], first.text) == 0) {
            path_list_remove(images, image);
            return first;
        }
    }
    return (struct name){""};
}

/* The projections have the fewest words such as "flat": a sample may be called white_oak. Beside
 * numbered ones, a name with no number is a stray, unless it may be their first. */
static bool pick_projections(const struct path_list *images, struct path_list *files,
                             struct error *error)
{
    const size_t fewest = fewest_role_words(images);
    const char *model = NULL;
    size_t numbered = 0;
    for (size_t image = 0; image < images->count; image++) {
        const char *path = images->paths[image];
        if (file_name_role_words(path) != fewest)
            continue;
        if (!model || (numbered == 0 && file_name_has_number(path)))
            model = path;
        numbered += file_name_has_number(path);
    }
    for (size_t image = 0; model && image < images->count; image++) {
        const char *path = images->paths[image];
        if (file_name_role_words(path) != fewest ||
            (numbered > 1 && !file_name_has_number(path) && !file_name_starts(path, model)))
            continue;
        if (!file_names_match(path, model))
            return BAD_INPUT(error,
                             "%s and %s are not of one series; name the projections with a pattern "
                             "in quotes, such as 'folder/tomo_*.tif'",
                             model, path);
        if (!path_list_add(files, path, error))
            return false;
    }
    return true;
}

static bool list_series(struct path_list *images, struct path_list *files, struct error *error)
{
    const struct name first = take_first_part(images);
    struct path_list rest = {0};
    bool ok = pick_projections(images, &rest, error) && file_order_settle(&rest, error) &&
              (!*first.text || path_list_add(files, first.text, error));
    for (size_t file = 0; ok && file < rest.count; file++)
        ok = path_list_add(files, rest.paths[file], error);
    path_list_clear(&rest);
    return ok;
}

bool folder_list_projections(const char *path, struct path_list *files, struct error *error)
{
    struct listing listing = {0};
    const bool ok =
        listing_read(path, &listing, error) &&
        (!*listing.parameters.text ||
         BAD_INPUT(error, "%s describes a scan; give that file, or a pattern for the images alone",
                   listing.parameters.text)) &&
        (fewest_role_words(&listing.images) == 0 || descend(path, &listing, error)) &&
        list_series(&listing.images, files, error) &&
        (files->count > 0 || listing_refuse_empty(path, error));
    listing_clear(&listing);
    return ok;
}
