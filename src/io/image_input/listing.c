#include "io/image_input/listing.h"

#include "io/image_input/file_names.h"
#include "io/scan_format.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool listing_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_pattern(const char *path)
{
    return strpbrk(path, "*?[") && access(path, F_OK) != 0;
}

bool listing_is_folder_or_pattern(const char *path)
{
    return listing_is_folder(path) || is_pattern(path);
}

void listing_clear(struct listing *listing)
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
    return !listing_is_folder(path) || path_list_add(&listing->folders, path, error);
}

bool listing_read_folder(const char *folder, struct listing *listing, struct error *error)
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

bool listing_search_folder(const char *folder, struct listing *listing, struct error *error)
{
    return access(folder, R_OK) != 0 || listing_read_folder(folder, listing, error);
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

bool listing_read(const char *path, struct listing *listing, struct error *error)
{
    if (is_pattern(path))
        return list_pattern(path, listing, error);
    return listing_is_folder(path) ? listing_read_folder(path, listing, error)
                                   : path_list_add(&listing->images, path, error);
}

bool listing_refuse_empty(const char *path, struct error *error)
{
    return BAD_INPUT(error, "%s %s no .tif, .tiff or .edf file", path,
                     is_pattern(path) ? "matches" : "holds");
}
