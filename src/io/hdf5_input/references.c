/* Flats, darks or a mask in an HDF5 file of their own. */
#include "io/scan_format.h"

#include "io/hdf5_input/frame_lists.h"
#include "io/hdf5_input/frames.h"
#include "io/hdf5_input/storage.h"
#include "io/hdf5_lock.h"

#include <stdlib.h>

struct search {
    struct name first, second;
};

static herr_t note_images(hid_t file, const char *path, const H5L_info_t *link, void *context)
{
    (void)link;
    struct search *search = context;
    const int rank = extent_at(file, path).rank;
    if (rank == AXES || rank == AXES - 1)
        *(*search->first.text ? &search->second : &search->first) = name_printf("/%s", path);
    return *search->second.text != 0;
}

static struct stack *open_dataset(hid_t file, const char *path, struct error *error)
{
    SCOPED const hid_t dataset = object_open_dataset(file, path, error);
    return dataset < 0 ? NULL : frames_open(dataset, error);
}

/* The only dataset of frames. `remedy` ends the message if there is no such one. */
static struct stack *open_only(hid_t file, const char *remedy, struct name *dataset,
                               struct error *error)
{
    struct search search = {0};
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note_images, &search);
    *dataset = search.first;
    if (*search.first.text && !*search.second.text)
        return open_dataset(file, search.first.text, error);
    error_set(error, STATUS_BAD_INPUT, "it has %s; %s",
              *search.first.text ? "several datasets of frames" : "no frames", remedy);
    return NULL;
}

/* The frames with the role's key; the projections if no key marks a flat or a dark. */
static struct stack *select_by_keys(struct frame_lists *lists, const struct stack *all,
                                    enum image_key *key, struct error *error)
{
    struct frame_keys *stored = &lists->stored;
    if (!frame_keys_of_dataset(lists->file, lists->layout, stack_shape(all).frames, stored, error))
        return NULL;
    if (frame_keys_count(*stored, KEY_FLAT) + frame_keys_count(*stored, KEY_DARK) == 0)
        *key = KEY_PROJECTION;
    return stack_select(all, stored->keys, *key, error);
}

static struct stack *open_in_scan(hid_t file, const struct layout *layout, enum stack_role role,
                                  struct name *dataset, struct exposures *exposures,
                                  struct error *error)
{
    const bool apart = *layout->stacks[STACK_FLATS].text || *layout->stacks[STACK_DARKS].text;
    *dataset = layout->stacks[apart ? role : STACK_PROJECTIONS];
    if (!*dataset->text) {
        error_set(error, STATUS_BAD_INPUT, "it holds no %ss", scan_frame_names[role]);
        return NULL;
    }
    struct frame_lists lists = {.file = file, .layout = layout};
    enum image_key key = key_of_role(role);
    struct stack *stack = frame_keys_of_camera(file, layout, &lists.taken, error)
                              ? open_dataset(file, dataset->text, error)
                              : NULL;
    if (stack && !apart) {
        struct stack *all = stack;
        stack = select_by_keys(&lists, all, &key, error);
        stack_destroy(all);
    }
    if (stack)
        *exposures = frame_lists_exposures(&lists, key, stack_shape(stack).frames);
    free(lists.stored.keys);
    free(lists.taken.keys);
    return stack;
}

static struct stack *open_unnamed(hid_t file, const char *path, enum stack_role role,
                                  struct name *dataset, struct exposures *exposures,
                                  struct error *error)
{
    struct layout layout;
    if (layout_find(file, &(struct scan_request){.path = path}, &layout, error))
        return open_in_scan(file, &layout, role, dataset, exposures, error);
    return open_only(file,
                     name_printf("name the dataset with --%ss-path", scan_frame_names[role]).text,
                     dataset, error);
}

static bool read_locked(const char *path, const char *named, enum stack_role role,
                        struct scan *scan, struct error *error)
{
    SCOPED const hid_t file = object_open_file(path, error);
    if (file < 0)
        return false;
    struct name dataset = name_printf("%s", named ? named : "");
    scan->stacks[role] =
        named ? open_dataset(file, named, error)
              : open_unnamed(file, path, role, &dataset, &scan->exposures[role], error);
    if (scan->stacks[role] && (stack_shape(scan->stacks[role]).frames > 0 ||
                               BAD_INPUT(error, "it holds no %ss", scan_frame_names[role])))
        return scan_note_origin(scan, role, name_printf("%s, %s", path, dataset.text).text, error);
    error_prefix(error, "--%ss %s", scan_frame_names[role], path);
    return false;
}

bool hdf5_references_read(const char *path, const char *dataset, enum stack_role role,
                          struct scan *scan, struct error *error)
{
    hdf5_lock();
    driver_note_files(scan);
    const bool ok =
        scan_add_file(scan, path, error) && read_locked(path, dataset, role, scan, error);
    driver_note_files(NULL);
    hdf5_unlock();
    return ok;
}

static struct stack *open_image(const char *path, struct error *error)
{
    SCOPED const hid_t file = object_open_file(path, error);
    struct name dataset;
    return file < 0 ? NULL
                    : open_only(file, "store the image in a file of its own", &dataset, error);
}

struct stack *hdf5_image_open(const char *path, struct scan *scan, struct error *error)
{
    hdf5_lock();
    driver_note_files(scan);
    struct stack *stack = open_image(path, error);
    driver_note_files(NULL);
    hdf5_unlock();
    return stack;
}
