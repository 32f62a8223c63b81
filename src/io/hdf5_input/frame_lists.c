#include "io/hdf5_input/frame_lists.h"

#include "base/memory.h"
#include "io/hdf5_input/metadata.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* For each frame that it got, areaDetector notes the dataset that the frame went to. */
#define FRAME_LOG "/defaults/HDF5FrameLocation"
enum { LOG_ENTRY_BYTES = 64 };

size_t frame_keys_count(struct frame_keys keys, enum image_key key)
{
    size_t found = 0;
    for (size_t frame = 0; frame < keys.count; frame++)
        found += keys.keys[frame] == key;
    return found;
}

/* Changes only the keys that are still KEY_PROJECTION. */
static bool apply_keys(hid_t file, const struct layout *layout, const char *path,
                       struct frame_keys *frames, struct error *error)
{
    size_t count;
    double *keys = metadata_numbers(file, path, &count, error);
    bool ok = keys && (count == frames->count ||
                       BAD_INPUT(error, "%s has %zu keys, but %s has %zu frames", path, count,
                                 layout->stacks[STACK_PROJECTIONS].text, frames->count));
    for (size_t frame = 0; ok && frame < count; frame++) {
        const double key = keys[frame];
        ok = (key >= KEY_ALIGNMENT && key <= KEY_INVALID && key == floor(key)) ||
             BAD_INPUT(error,
                       "%s gives frame %zu the key %g; keys are 0 (projection), 1 (flat), 2 (dark) "
                       "and 3 (invalid)",
                       path, frame, key);
        if (ok && frames->keys[frame] == KEY_PROJECTION)
            frames->keys[frame] = (signed char)key;
    }
    free(keys);
    return ok;
}

/* A list of a number for each frame that tells them apart; else NULL. */
static double *read_marks(hid_t file, const char *path, size_t frames)
{
    struct error ignored;
    size_t count;
    double *marks = *path ? metadata_numbers(file, path, &count, &ignored) : NULL;
    if (marks && count == frames && isnan(metadata_number(file, path)))
        return marks;
    free(marks);
    return NULL;
}

/* Data Exchange numbers the kinds of frames in its own way. */
static void apply_types(hid_t file, const struct layout *layout, struct frame_keys *frames)
{
    double *types = read_marks(file, layout->frame_types.text, frames->count);
    double *complete = read_marks(file, layout->frames_complete.text, frames->count);
    for (size_t frame = 0; frame < frames->count; frame++) {
        if (complete && complete[frame] == 0)
            frames->keys[frame] = KEY_INVALID;
        else if (types && (types[frame] == 0 || types[frame] == 2))
            frames->keys[frame] = types[frame] == 0 ? KEY_FLAT : KEY_DARK;
    }
    free(types);
    free(complete);
}

bool frame_keys_of_dataset(hid_t file, const struct layout *layout, size_t frames,
                           struct frame_keys *keys, struct error *error)
{
    *keys = (struct frame_keys){memory_alloc(frames, 1, error), frames};
    if (!keys->keys)
        return false;
    if (!*layout->keys.text) {
        apply_types(file, layout, keys);
        return true;
    }
    /* The image_key of ESRF calls alignment frames projections, and only a second list tells. */
    const struct name control = name_printf("%s_control", layout->keys.text);
    return apply_keys(file, layout, layout->keys.text, keys, error) &&
           (!object_is_named(file, control.text) ||
            apply_keys(file, layout, control.text, keys, error));
}

static enum image_key key_of_entry(const struct layout *layout, const char *entry)
{
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        if (*entry && strcmp(entry, layout->stacks[role].text) == 0)
            return key_of_role(role);
    return KEY_INVALID;
}

bool frame_keys_of_camera(hid_t file, const struct layout *layout, struct frame_keys *keys,
                          struct error *error)
{
    *keys = (struct frame_keys){0};
    const struct dataset_extent extent = extent_at(file, FRAME_LOG);
    if (extent.rank != 1 || extent.sizes[0] > MAX_VIEWS)
        return true;
    const size_t count = extent.sizes[0];
    SCOPED const hid_t log = H5Dopen2(file, FRAME_LOG, H5P_DEFAULT), text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, LOG_ENTRY_BYTES);
    char *entries = memory_alloc(count, LOG_ENTRY_BYTES, error);
    keys->keys = memory_alloc(count, 1, error);
    const bool ok = entries && keys->keys;
    if (ok && H5Dread(log, text, H5S_ALL, H5S_ALL, H5P_DEFAULT, entries) >= 0)
        keys->count = count;
    for (size_t frame = 0; ok && frame < keys->count; frame++)
        keys->keys[frame] = (signed char)key_of_entry(layout, entries + frame * LOG_ENTRY_BYTES);
    free(entries);
    return ok;
}

/* Moves the numbers of the key's frames to the front, if the list follows these keys. */
static bool select_numbers(double *numbers, size_t count, struct frame_keys order,
                           enum image_key key, size_t frames)
{
    if (count != order.count || frame_keys_count(order, key) != frames)
        return false;
    for (size_t frame = 0, kept = 0; frame < count; frame++)
        if (order.keys[frame] == key)
            numbers[kept++] = numbers[frame];
    return true;
}

double *frame_list_read(const struct frame_lists *lists, const char *path, enum image_key key,
                        size_t frames)
{
    if (!*path)
        return NULL;
    struct error ignored;
    const double only = metadata_number(lists->file, path);
    if (!isnan(only)) {
        double *numbers = memory_alloc(frames, sizeof *numbers, &ignored);
        for (size_t frame = 0; numbers && frame < frames; frame++)
            numbers[frame] = only;
        return numbers;
    }
    size_t count;
    double *numbers = metadata_numbers(lists->file, path, &count, &ignored);
    if (numbers && (select_numbers(numbers, count, lists->stored, key, frames) ||
                    select_numbers(numbers, count, lists->taken, key, frames) ||
                    (key == KEY_PROJECTION && count == frames)))
        return numbers;
    free(numbers);
    return NULL;
}

static struct readings read_readings(const struct frame_lists *lists, const char *path,
                                     enum quantity quantity, enum image_key key, size_t frames)
{
    double *values = frame_list_read(lists, path, key, frames);
    const double unit = metadata_unit(lists->file, path, quantity);
    for (size_t frame = 0; values && unit > 0 && frame < frames; frame++)
        values[frame] *= unit;
    return (struct readings){values, unit > 0};
}

struct exposures frame_lists_exposures(const struct frame_lists *lists, enum image_key key,
                                       size_t frames)
{
    const struct layout *layout = lists->layout;
    const char *times =
        key == KEY_FLAT && *layout->flat_times.text ? layout->flat_times.text : layout->times.text;
    struct exposures exposures = {
        read_readings(lists, times, QUANTITY_TIME, key, frames),
        read_readings(lists, layout->monitor.text, QUANTITY_CURRENT, key, frames)};
    exposures.times.has_unit |= layout->times_are_seconds;
    return exposures;
}
