#include "io/hdf5_input/layout.h"

#include "io/volume_file.h"

#include <string.h>

struct search {
    hid_t file;
    size_t count;
    struct name first, list, dead;
};

struct name layout_member(hid_t file, const char *group, const char *member)
{
    const struct name path = name_printf("%s/%s", group, member);
    return object_is_named(file, path.text) ? path : (struct name){""};
}

struct name layout_first_member(hid_t file, const char *group, const char *members)
{
    struct name list = name_printf("%s", members), path = {""};
    char *rest = list.text;
    for (const char *member; !*path.text && (member = strsep(&rest, " "));)
        path = layout_member(file, group, member);
    return path;
}

static bool is_scan(hid_t file, const char *group)
{
    return nxtomo_is_scan(file, group) || data_exchange_is_scan(file, group);
}

/* A soft link to another member of the root is only a second name. */
static bool is_alias(hid_t file, const char *path)
{
    H5L_info_t link;
    struct name target = {""};
    return H5Lget_info(file, path, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_SOFT &&
           H5Lget_val(file, path, target.text, sizeof target.text - 1, H5P_DEFAULT) >= 0 &&
           !strchr(target.text + 1, '/') && is_scan(file, target.text);
}

static void note_entry(void *context, const char *path)
{
    enum { MOST_LISTED = 8 };
    struct search *search = context;
    if (!object_is_alive(search->file, path)) {
        search->dead = name_printf("%s", path);
    } else if (is_scan(search->file, path) && !is_alias(search->file, path)) {
        if (search->count++ == 0) {
            search->first = name_printf("%s", path);
            search->list = name_printf("%s", name_last(path));
        } else if (search->count <= MOST_LISTED + 1) {
            search->list = name_printf("%s, %s", search->list.text,
                                       search->count > MOST_LISTED ? "..." : name_last(path));
        }
    }
}

static bool check_alive(hid_t file, const char *path, struct error *error)
{
    SCOPED const hid_t object = object_open(file, path, error);
    return object >= 0;
}

/* A path from the root, with single slashes and none at its end. */
static struct name full_path(const char *group, const char *path)
{
    struct name parts = name_printf("%s/%s", *path == '/' ? "" : group, path), full = {""};
    char *rest = parts.text;
    for (const char *part; (part = strsep(&rest, "/"));)
        if (*part)
            full = name_printf("%s/%s", full.text, part);
    return full;
}

static bool choose_entry(hid_t file, const struct scan_request *request, struct name *entry,
                         struct error *error)
{
    if (request->entry) {
        *entry = full_path("", request->entry);
        if (object_is_named(file, entry->text) && !check_alive(file, entry->text, error))
            return false;
        if (request->data_path ? object_is_alive(file, entry->text) : is_scan(file, entry->text))
            return true;
    }
    struct search search = {.file = file};
    object_visit_members(file, "", note_entry, &search);
    if (search.count == 0)
        return (!*search.dead.text || check_alive(file, search.dead.text, error)) &&
               BAD_INPUT(error,
                         "%s holds no Data Exchange or NXtomo scan; name the projections' dataset "
                         "with --data-path",
                         request->path);
    if (request->entry)
        return BAD_INPUT(error, "%s has no scan named %s; --entry can be %s", request->path,
                         request->entry, search.list.text);
    *entry = search.first;
    return search.count == 1 || BAD_INPUT(error, "%s holds %zu scans (%s); pick one with --entry",
                                          request->path, search.count, search.list.text);
}

/* The innermost NXtomo entry around a dataset, or else its group. Flats and angles are never
 * borrowed from elsewhere: they may not be its own. */
static struct name entry_around(hid_t file, const char *frames)
{
    const struct name group = name_parent(frames);
    for (struct name entry = group; *entry.text && *frames; entry = name_parent(entry.text))
        if (nxtomo_is_scan(file, entry.text))
            return entry;
    return group;
}

static void override(struct name *path, const char *base, const char *given)
{
    if (given)
        *path = name_printf("%s%s%s", *given == '/' ? "" : base, *given == '/' ? "" : "/", given);
}

bool layout_find(hid_t file, const struct scan_request *request, struct layout *layout,
                 struct error *error)
{
    if (request->is_volume) {
        *layout = (struct layout){.format = "NeXus", .stacks = {name_printf(VOLUME_DATASET)}};
        return true;
    }
    const struct name base = full_path("", request->entry ? request->entry : "");
    const struct name named = full_path(base.text, request->data_path ? request->data_path : "");
    const char *frames = request->data_path ? named.text : NULL;
    struct name entry;
    if (frames && !request->entry)
        entry = entry_around(file, frames);
    else if (!choose_entry(file, request, &entry, error))
        return false;

    *layout = (struct layout){0};
    if (nxtomo_is_scan(file, entry.text) || *layout_member(file, entry.text, "image_key").text) {
        if (!nxtomo_find(file, entry.text, frames, layout, error))
            return false;
    } else {
        data_exchange_find(file, entry.text, frames, layout);
    }
    override(&layout->stacks[STACK_FLATS], base.text, request->flats_path);
    override(&layout->stacks[STACK_DARKS], base.text, request->darks_path);
    override(&layout->keys, base.text, request->keys_path);
    override(&layout->angles, base.text, request->angles_path);
    if (request->flats_path)
        *layout->flat_angles.text = 0;
    if (request->angles_path)
        *layout->rival_angles.text = 0;
    return true;
}
