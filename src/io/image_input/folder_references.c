/* Picks the flats and darks among the images in and near a folder. */
#include "io/image_input/folder.h"

#include "io/image_input/file_names.h"
#include "io/image_input/listing.h"
#include "io/scan_format.h"

#include <string.h>
#include <sys/stat.h>

/* Where some of the images are named for the role, the others are not meant. */
static bool pick_references(const struct path_list *images, enum stack_role role,
                            struct path_list *files, struct error *error)
{
    bool named = false;
    for (size_t image = 0; image < images->count; image++)
        named |= file_name_role(images->paths[image], "").role == role;
    for (size_t image = 0; image < images->count; image++) {
        const char *path = images->paths[image];
        if (file_name_role(path, "").role == (named ? role : STACK_PROJECTIONS) &&
            !path_list_add(files, path, error))
            return false;
    }
    return true;
}

/* ESRF keeps its raw frames beside their averages: ref beside refHST, and darkend, which may be a
 * sum of exposures, beside dark. */
static bool drop_raw_references(struct path_list *files, struct error *error)
{
    bool averaged = false;
    for (size_t file = 0; file < files->count; file++)
        averaged |= file_name_has_any(files->paths[file], "_refhst_");
    for (size_t file = files->count; file-- > 0;) {
        const char *path = files->paths[file];
        if (!file_name_has_any(path, "_darkend_") &&
            (!averaged || file_name_has_any(path, "_refhst_")))
            continue;
        if (files->count == 1)
            return BAD_INPUT(error,
                             "%s may be a dark or a sum of darks; name a true one with "
                             "--darks FILE, or give --darks none",
                             path);
        path_list_remove(files, file);
    }
    return true;
}

static bool check_no_projection(const struct path_list *files, const struct path_list *scan_files,
                                enum stack_role role, struct error *error)
{
    struct stat projection, status;
    size_t first = 0;
    while (first < scan_files->count && !(file_name_is_image(scan_files->paths[first]) &&
                                          stat(scan_files->paths[first], &projection) == 0))
        first++;
    for (size_t file = 0; first < scan_files->count && file < files->count; file++)
        if (stat(files->paths[file], &status) == 0 && status.st_dev == projection.st_dev &&
            status.st_ino == projection.st_ino)
            return BAD_INPUT(error,
                             "%s is part of the scan, and no %s; give --%ss a pattern in quotes",
                             files->paths[file], scan_frame_names[role], scan_frame_names[role]);
    return true;
}

bool folder_list_references(const char *path, enum stack_role role,
                            const struct path_list *scan_files, struct path_list *files,
                            struct error *error)
{
    struct listing listing = {0};
    bool ok = listing_read(path, &listing, error);
    if (ok && listing_is_folder(path))
        ok = pick_references(&listing.images, role, files, error) &&
             drop_raw_references(files, error) &&
             check_no_projection(files, scan_files, role, error);
    else
        for (size_t image = 0; ok && image < listing.images.count; image++)
            ok = path_list_add(files, listing.images.paths[image], error);
    ok = ok && (files->count > 0 || listing.images.count == 0 ||
                BAD_INPUT(error, "%s is not named as a %s; give a pattern in quotes",
                          listing.images.paths[0], scan_frame_names[role]));
    listing_clear(&listing);
    return ok && (files->count > 0 || listing_refuse_empty(path, error));
}

struct search {
    const char *projection;
    enum stack_role role;
    struct path_list *files;
    struct name doubtful;
    struct name first; /* the first file or folder taken */
};

/* Beside flat/, ref/ may as well be the scan of a reference sample. */
static bool check_named_alike(struct search *search, const char *path, struct error *error)
{
    if (!*search->first.text)
        search->first = name_printf("%s", path);
    const char *role = scan_frame_names[search->role];
    return strcmp(file_name_role(path, search->projection).stem,
                  file_name_role(search->first.text, search->projection).stem) == 0 ||
           BAD_INPUT(error, "%s and %s may not both be %ss of this scan; give --%ss PATH",
                     search->first.text, path, role, role);
}

/* Beside scan_001/, flat_002/ is another scan's. */
static bool is_numbered_apart(const char *folder, const char *own)
{
    return file_name_has_number(folder) && file_name_has_number(own) &&
           file_name_last_number(folder) != file_name_last_number(own);
}

/* ref/ is a reference sample's if it has a series of frames beside flats of its own. */
static bool holds_a_scan(const struct listing *listing, const char *folder)
{
    size_t named = 0, numbered = 0;
    for (size_t image = 0; image < listing->images.count; image++) {
        const char *path = listing->images.paths[image];
        named += file_name_role(path, "").role == STACK_FLATS;
        numbered += file_name_role_words(path) == 0 && file_name_has_number(path);
    }
    return named > 0 && numbered > 1 && file_name_has_any(folder, "_ref_refs_");
}

static bool find_in_subfolder(struct search *search, const char *path, bool above,
                              struct error *error)
{
    const struct name own = name_parent(search->projection);
    const struct named_role named = file_name_role(path, search->projection);
    if (named.role != search->role || strcmp(name_last(path), name_last(own.text)) == 0)
        return true;
    const bool sure = named.is_sure && !(above && is_numbered_apart(path, own.text));
    struct listing inner = {0};
    bool ok = sure ? listing_read_folder(path, &inner, error)
                   : listing_search_folder(path, &inner, error);
    if (ok && inner.images.count > 0 && sure && !holds_a_scan(&inner, path))
        ok = check_named_alike(search, path, error) &&
             pick_references(&inner.images, search->role, search->files, error);
    else if (inner.images.count > 0)
        search->doubtful = name_printf("%s", path);
    listing_clear(&inner);
    return ok;
}

static bool find_in(struct search *search, const char *folder, bool above, struct error *error)
{
    struct listing listing = {0};
    bool ok = listing_search_folder(folder, &listing, error);
    for (size_t item = 0; ok && item < listing.images.count; item++) {
        const char *path = listing.images.paths[item];
        const struct named_role named = file_name_role(path, search->projection);
        if (named.role == search->role && named.is_sure)
            ok =
                check_named_alike(search, path, error) && path_list_add(search->files, path, error);
        else if (named.role == search->role)
            search->doubtful = name_printf("%s", path);
    }
    for (size_t item = 0; ok && item < listing.folders.count; item++)
        ok = find_in_subfolder(search, listing.folders.paths[item], above, error);
    listing_clear(&listing);
    return ok;
}

/* As the user wrote it: a linked folder of frames has its flats beside the link. */
static struct name folder_above(const char *folder)
{
    const char *last = name_last(folder);
    if (!*last || strcmp(last, ".") == 0 || strcmp(last, "..") == 0)
        return name_printf("%s/..", folder);
    return name_parent(folder);
}

bool folder_find_references(const char *projection, enum stack_role role, struct path_list *files,
                            struct error *error)
{
    const struct name folder = name_parent(projection);
    struct search search = {.projection = projection, .role = role, .files = files};
    if (!find_in(&search, folder.text, false, error) ||
        (files->count == 0 && !*search.doubtful.text &&
         !find_in(&search, folder_above(folder.text).text, true, error)) ||
        !drop_raw_references(files, error))
        return false;
    return files->count > 0 || !*search.doubtful.text ||
           BAD_INPUT(error, "%s may be a %s of this scan or of another; give --%ss PATH%s",
                     search.doubtful.text, scan_frame_names[role], scan_frame_names[role],
                     role == STACK_DARKS ? " or --darks none" : "");
}
