#include "io/hdf5_input/objects.h"

#include "io/hdf5_input/driver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS_IN_A_CHAIN = 16 }; /* HDF5's own limit */

void object_close(const hid_t *identifier)
{
    if (*identifier >= 0)
        H5Idec_ref(*identifier);
}

static herr_t note_failure(unsigned depth, const H5E_error2_t *record, void *context)
{
    struct name *reason = context;
    if (record->min_num == H5E_TRUNCATED)
        *reason = name_printf("the file is cut off; copy it again");
    else if (record->min_num == H5E_NOTHDF5 && depth == 0)
        *reason = name_printf("it is not an HDF5 file");
    else if (depth == 0)
        *reason = name_printf("HDF5 reports: %.*s", (int)strcspn(record->desc, "\n"), record->desc);
    return 0;
}

struct name object_failure(void)
{
    struct name reason = {"HDF5 gives no reason"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_failure, &reason);
    return reason;
}

struct name object_file(hid_t object)
{
    struct name file = {""};
    H5Fget_name(object, file.text, sizeof file.text);
    return file;
}

struct name object_title(hid_t object)
{
    struct name path = {""};
    H5Iget_name(object, path.text, sizeof path.text);
    return name_printf("%s in %s", path.text, object_file(object).text);
}

hid_t object_open_file(const char *path, struct error *error)
{
    driver_take_failure();
    const hid_t file = driver_open(path);
    if (file < 0)
        error_set(error, STATUS_BAD_INPUT, "cannot open %s: %s", path,
                  driver_take_failure() == EWOULDBLOCK
                      ? "another program has it open for writing; close it there"
                      : object_failure().text);
    return file;
}

static bool find_in(const char *folder, const char *target, struct name *found)
{
    *found = name_printf("%s/%s", folder, target);
    return access(found->text, F_OK) == 0;
}

static bool find_in_listed(const char *folders, const char *home, const char *target,
                           struct name *found)
{
    static const char origin[] = "${ORIGIN}";
    struct name list = name_printf("%s", folders ? folders : "");
    char *rest = list.text;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const bool at_home = strncmp(folder, origin, strlen(origin)) == 0;
        const struct name full =
            name_printf("%s%s", at_home ? home : "", at_home ? folder + strlen(origin) : folder);
        if (*folder && find_in(full.text, target, found))
            return true;
    }
    return false;
}

static bool find_linked_file(hid_t holder, const char *target, const char *variable,
                             struct name *found)
{
    if (*target == '/') {
        if (find_in("", target + 1, found))
            return true;
        target = name_last(target);
    }
    const struct name file = object_file(holder), home = name_parent(file.text);
    struct name real;
    return find_in_listed(getenv(variable), home.text, target, found) ||
           find_in(home.text, target, found) || find_in(".", target, found) ||
           (realpath(file.text, real.text) && find_in(name_parent(real.text).text, target, found));
}

hid_t object_open_linked_file(hid_t holder, const char *target, const char *variable,
                              struct error *error)
{
    struct name found;
    if (find_linked_file(holder, target, variable, &found))
        return object_open_file(found.text, error);
    error_set(error, STATUS_BAD_INPUT, "the file %s is missing", target);
    return H5I_INVALID_HID;
}

bool object_is_alive(hid_t place, const char *path)
{
    SCOPED const hid_t object = H5Oopen(place, path, H5P_DEFAULT);
    return object >= 0;
}

/* The shortest start of the path that does not open, or else all of it. */
static struct name first_dead_part(hid_t place, const char *path)
{
    for (const char *end = path;;) {
        end += strspn(end, "/");
        end += strcspn(end, "/");
        const struct name part = name_printf("%.*s", (int)(end - path), path);
        if (!*end || !object_is_alive(place, part.text))
            return part;
    }
}

bool object_is_named(hid_t place, const char *path)
{
    return H5Lexists(place, first_dead_part(place, path).text, H5P_DEFAULT) > 0;
}

/* Follows the links on a path that does not open, as far as they go. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by MOST_LINKS_IN_A_CHAIN
static void explain(hid_t place, const char *path, int links, struct error *error)
{
    const struct name dead = first_dead_part(place, path);
    const struct name parent = name_printf("%s/", name_parent(dead.text).text);
    SCOPED const hid_t group = H5Oopen(place, parent.text, H5P_DEFAULT);
    H5L_info_t link;
    struct name value = {""};
    const char *file, *target = value.text;
    if (H5Lget_info(place, dead.text, &link, H5P_DEFAULT) < 0) {
        error_set(error, STATUS_BAD_INPUT, "%s has no %s", object_file(place).text, path);
    } else if (links == MOST_LINKS_IN_A_CHAIN) {
        error_set(error, STATUS_BAD_INPUT, "the links to %s run in a circle", path);
    } else if (H5Lget_val(place, dead.text, value.text, sizeof value.text - 1, H5P_DEFAULT) < 0) {
        error_set(error, STATUS_BAD_INPUT, "%s in %s is damaged, or needs a newer HDF5", dead.text,
                  object_file(place).text);
    } else if (H5Lunpack_elink_val(value.text, link.type == H5L_TYPE_EXTERNAL ? sizeof value : 0,
                                   NULL, &file, &target) < 0) {
        explain(group, value.text, links + 1, error);
    } else {
        SCOPED const hid_t other = object_open_linked_file(group, file, "HDF5_EXT_PREFIX", error);
        if (other >= 0)
            explain(other, target, links + 1, error);
    }
}

hid_t object_open(hid_t place, const char *path, struct error *error)
{
    const hid_t object = H5Oopen(place, path, H5P_DEFAULT);
    if (object >= 0)
        return object;
    explain(place, path, 0, error);
    const struct name dead = first_dead_part(place, path);
    H5L_info_t link;
    if (H5Lget_info(place, dead.text, &link, H5P_DEFAULT) >= 0 && link.type != H5L_TYPE_HARD)
        error_prefix(error, "%s in %s is a dead link", dead.text, object_file(place).text);
    return H5I_INVALID_HID;
}

hid_t object_open_dataset(hid_t place, const char *path, struct error *error)
{
    const hid_t object = object_open(place, path, error);
    if (object < 0 || H5Iget_type(object) == H5I_DATASET)
        return object;
    object_close(&object);
    error_set(error, STATUS_BAD_INPUT, "%s in %s is not a dataset", path, object_file(place).text);
    return H5I_INVALID_HID;
}

struct visit {
    const char *group;
    member_function *function;
    void *context;
};

static herr_t visit_member(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    (void)group, (void)link;
    const struct visit *visit = context;
    visit->function(visit->context, name_printf("%s/%s", visit->group, name).text);
    return 0;
}

void object_visit_members(hid_t file, const char *group, member_function *visit, void *context)
{
    H5Literate_by_name(file, *group ? group : "/", H5_INDEX_NAME, H5_ITER_INC, NULL, visit_member,
                       &(struct visit){group, visit, context}, H5P_DEFAULT);
}

struct dataset_extent extent_of_space(hid_t space)
{
    struct dataset_extent extent = {0};
    extent.rank = H5Sget_simple_extent_dims(space, extent.sizes, NULL);
    return extent;
}

struct dataset_extent extent_of_dataset(hid_t dataset)
{
    SCOPED const hid_t space = H5Dget_space(dataset);
    return extent_of_space(space);
}

struct dataset_extent extent_at(hid_t place, const char *path)
{
    SCOPED const hid_t dataset = H5Dopen2(place, path, H5P_DEFAULT);
    return extent_of_dataset(dataset);
}
