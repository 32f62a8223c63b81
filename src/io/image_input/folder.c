#include "io/image_input/folder.h"

#include "base/name.h"
#include "io/image_input/file_names.h"
#include "io/scan_format.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Hidden files, and those that are not named as images, are strays. */
struct listing {
    struct path_list images, folders;
    struct name parameters; /* a scanner's own file */
};

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_pattern(const char *path)
{
    return strpbrk(path, "*?[") && access(path, F_OK) != 0;
}

bool folder_or_pattern(const char *path)
{
    return is_folder(path) || is_pattern(path);
}

static void clear_listing(struct listing *listing)
{
    path_list_clear(&listing->images);
    path_list_clear(&listing->folders);
}

static bool note_entry(struct listing *listing, const char *path, struct error *error)
{
    if (*name_last(path) == '.')
        return true;
    if (file_name_is_image(path))
        return path_list_add(&listing->images, path, error);
    if (nikon_scan_format.recognises(path) || pyhst_scan_format.recognises(path))
        listing->parameters = name_printf("%s", path);
    return !is_folder(path) || path_list_add(&listing->folders, path, error);
}

static bool list_folder(const char *folder, struct listing *listing, struct error *error)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return BAD_INPUT(error, "cannot list %s: %s", folder, strerror(errno));
    const char *slash = name_ends_in(folder, "/") ? "" : "/";
    bool ok = true;
    for (int entry = 0; entry < count; entry++) {
        ok = ok &&
             note_entry(listing, name_printf("%s%s%s", folder, slash, entries[entry]->d_name).text,
                        error);
        free(entries[entry]);
    }
    free(entries);
    return ok;
}

/* Where a folder is only searched, one that is closed to us holds nothing. */
static bool search_folder(const char *folder, struct listing *listing, struct error *error)
{
    return access(folder, R_OK) != 0 || list_folder(folder, listing, error);
}

static bool list_pattern(const char *pattern, struct listing *listing, struct error *error)
{
    glob_t found = {0};
    bool ok =
        glob(pattern, 0, NULL, &found) != GLOB_NOSPACE || FAILURE(error, "out of host memory");
    for (size_t match = 0; ok && match < found.gl_pathc; match++)
        if (file_name_is_image(found.gl_pathv[match]))
            ok = note_entry(listing, found.gl_pathv[match], error);
    globfree(&found);
    return ok;
}

static bool list_path(const char *path, struct listing *listing, struct error *error)
{
    if (is_pattern(path))
        return list_pattern(path, listing, error);
    return is_folder(path) ? list_folder(path, listing, error)
                           : path_list_add(&listing->images, path, error);
}

static bool refuse_empty(const char *path, struct error *error)
{
    return BAD_INPUT(error, "%s %s no .tif, .tiff or .edf file", path,
                     is_pattern(path) ? "matches" : "holds");
}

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
        ok = file_name_role_words(folder) > 0 || search_folder(folder, &inner, error);
        if (ok && holds_projections(&inner)) {
            ok = !chosen_path ||
                 BAD_INPUT(error, "%s has frames in both %s and %s; name one of them", path,
                           chosen_path, folder);
            clear_listing(&chosen);
            chosen = inner;
            chosen_path = folder;
        } else {
            clear_listing(&inner);
        }
    }
    if (chosen_path) {
        clear_listing(listing);
        *listing = chosen;
    }
    return ok;
}

static void remove_path(struct path_list *list, size_t item)
{
    free(list->paths[item]);
    list->count--;
    memmove(&list->paths[item], &list->paths[item + 1], (list->count - item) * sizeof *list->paths);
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
            remove_path(images, image);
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
    bool ok = pick_projections(images, &rest, error) && file_names_order(&rest, error) &&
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
        list_path(path, &listing, error) &&
        (!*listing.parameters.text ||
         BAD_INPUT(error, "%s describes a scan; give that file, or a pattern for the images alone",
                   listing.parameters.text)) &&
        (fewest_role_words(&listing.images) == 0 || descend(path, &listing, error)) &&
        list_series(&listing.images, files, error) &&
        (files->count > 0 || refuse_empty(path, error));
    clear_listing(&listing);
    return ok;
}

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
        remove_path(files, file);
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
    bool ok = list_path(path, &listing, error);
    if (ok && is_folder(path))
        ok = pick_references(&listing.images, role, files, error) &&
             drop_raw_references(files, error) &&
             check_no_projection(files, scan_files, role, error);
    else
        for (size_t image = 0; ok && image < listing.images.count; image++)
            ok = path_list_add(files, listing.images.paths[image], error);
    ok = ok && (files->count > 0 || listing.images.count == 0 ||
                BAD_INPUT(error, "%s is not named as a %s; give a pattern in quotes",
                          listing.images.paths[0], scan_frame_names[role]));
    clear_listing(&listing);
    return ok && (files->count > 0 || refuse_empty(path, error));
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
    bool ok = sure ? list_folder(path, &inner, error) : search_folder(path, &inner, error);
    if (ok && inner.images.count > 0 && sure && !holds_a_scan(&inner, path))
        ok = check_named_alike(search, path, error) &&
             pick_references(&inner.images, search->role, search->files, error);
    else if (inner.images.count > 0)
        search->doubtful = name_printf("%s", path);
    clear_listing(&inner);
    return ok;
}

static bool find_in(struct search *search, const char *folder, bool above, struct error *error)
{
    struct listing listing = {0};
    bool ok = search_folder(folder, &listing, error);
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
    clear_listing(&listing);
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
