#include "io/output/hdf5_layout.h"

#include "io/hdf5_input/objects.h"

#include <errno.h>
#include <string.h>

static void note_cause(struct hdf5_layout *layout, const char *cause)
{
    if (!layout->failed)
        error_set(&layout->error, STATUS_FAILED, "cannot write %s: %s", layout->name, cause);
    layout->failed = true;
}

hid_t hdf5_layout_note(struct hdf5_layout *layout, hid_t result)
{
    if (result < 0)
        note_cause(layout, object_failure().text);
    return result;
}

/* HDF5 writes its metadata as it closes the file, and does not always notice a full disk then. */
static void reserve_up_to(struct hdf5_layout *layout, size_t end)
{
    if (!layout->leads || layout->failed || end <= layout->reserved)
        return;
    if (!shared_file_reserve(layout->bytes, end - layout->reserved, layout->reserved))
        note_cause(layout, strerror(errno));
}

void hdf5_layout_reserve(struct hdf5_layout *layout)
{
    /* The parallel driver does not tell the file's size, but cuts off any excess as it closes. */
    reserve_up_to(layout, layout->reserved + HDF5_METADATA_BYTES);
}

static hid_t text_type(size_t size)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

void hdf5_put_typed_attribute(struct hdf5_layout *layout, const char *path, const char *name,
                              hid_t type, const void *values, size_t count)
{
    const hid_t space = H5Screate_simple(count == 1 ? 0 : 1, &(hsize_t){count}, NULL);
    const hid_t object = hdf5_layout_note(layout, H5Oopen(layout->file, path, H5P_DEFAULT));
    const hid_t attribute =
        hdf5_layout_note(layout, H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    hdf5_layout_note(layout, H5Awrite(attribute, type, values));
    hdf5_layout_note(layout, H5Aclose(attribute));
    H5Oclose(object);
    H5Sclose(space);
}

void hdf5_put_text_attribute(struct hdf5_layout *layout, const char *path, const char *name,
                             const char *const *texts, size_t count)
{
    /* h5py gives these as str, and text of a fixed length as bytes. */
    const hid_t type = text_type(H5T_VARIABLE);
    hdf5_put_typed_attribute(layout, path, name, type, texts, count);
    H5Tclose(type);
}

void hdf5_put_attribute(struct hdf5_layout *layout, const char *path, const char *name,
                        const char *text)
{
    hdf5_put_text_attribute(layout, path, name, &text, 1);
}

void hdf5_put_group(struct hdf5_layout *layout, const char *path, const char *nexus_class)
{
    H5Gclose(hdf5_layout_note(
        layout, H5Gcreate2(layout->file, path, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
    hdf5_put_attribute(layout, path, "NX_class", nexus_class);
}

static hid_t create_dataset(struct hdf5_layout *layout, const char *path, hid_t type, int axes,
                            const hsize_t *shape)
{
    const hid_t space = H5Screate_simple(axes, shape, NULL);
    const hid_t link = H5Pcreate(H5P_LINK_CREATE), storage = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(link, 1);
    H5Pset_alloc_time(storage, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(storage, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(storage, false); /* so that a run repeats to the byte */
    const hid_t dataset = hdf5_layout_note(
        layout, H5Dcreate2(layout->file, path, type, space, link, storage, H5P_DEFAULT));
    H5Pclose(storage);
    H5Pclose(link);
    H5Sclose(space);
    return dataset;
}

static void put_values(struct hdf5_layout *layout, const char *path, hid_t type, int axes,
                       const hsize_t *shape, const void *values, const char *units)
{
    const hid_t dataset = create_dataset(layout, path, type, axes, shape);
    if (layout->leads && (axes == 0 || shape[0] > 0))
        hdf5_layout_note(layout, H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    hdf5_layout_note(layout, H5Dclose(dataset));
    if (units)
        hdf5_put_attribute(layout, path, "units", units);
}

void hdf5_put_text(struct hdf5_layout *layout, const char *path, const char *text)
{
    /* Parallel HDF5 cannot write a dataset of variable-length text. */
    const hid_t type = text_type(strlen(text) + 1);
    put_values(layout, path, type, 0, NULL, text, NULL);
    H5Tclose(type);
}

void hdf5_put_number(struct hdf5_layout *layout, const char *path, double number, const char *units)
{
    put_values(layout, path, H5T_NATIVE_DOUBLE, 0, NULL, &number, units);
}

void hdf5_put_numbers(struct hdf5_layout *layout, const char *path, const double *numbers,
                      size_t count, const char *units)
{
    put_values(layout, path, H5T_NATIVE_DOUBLE, 1, &(hsize_t){count}, numbers, units);
}

void hdf5_put_table(struct hdf5_layout *layout, const char *path, const void *doubles, size_t rows,
                    size_t columns, const char *units)
{
    put_values(layout, path, H5T_NATIVE_DOUBLE, 2, (hsize_t[]){rows, columns}, doubles, units);
}

static size_t put_blank(struct hdf5_layout *layout, const char *path, hid_t type, int axes,
                        const hsize_t *shape)
{
    const hid_t dataset = create_dataset(layout, path, type, axes, shape);
    const size_t offset = H5Dget_offset(dataset);
    hdf5_layout_note(layout, offset == HADDR_UNDEF ? -1 : 0);
    hdf5_layout_note(layout, H5Dclose(dataset));
    return offset;
}

size_t hdf5_put_blank_numbers(struct hdf5_layout *layout, const char *path, size_t count)
{
    return put_blank(layout, path, H5T_NATIVE_DOUBLE, 1, &(hsize_t){count});
}

size_t hdf5_put_stack(struct hdf5_layout *layout, const char *path, enum sample_type type,
                      size_t frames, size_t rows, size_t columns)
{
    const hid_t native = type == SAMPLE_UINT8    ? H5T_NATIVE_UINT8
                         : type == SAMPLE_UINT16 ? H5T_NATIVE_UINT16
                                                 : H5T_NATIVE_FLOAT;
    return hdf5_put_typed_stack(layout, path, native, frames, rows, columns);
}

size_t hdf5_put_typed_stack(struct hdf5_layout *layout, const char *path, hid_t type, size_t frames,
                            size_t rows, size_t columns)
{
    const size_t offset = put_blank(layout, path, type, 3, (hsize_t[]){frames, rows, columns});
    reserve_up_to(layout, offset);
    layout->reserved =
        size_max(layout->reserved, offset + frames * rows * columns * H5Tget_size(type));
    return offset;
}
