#include "io/hologram_writer.h"

#include "io/output/nexus.h"
#include "io/output/sidecars.h"

#define DATA "/entry/data"

static const struct product picture_products[COLOURS] = {
    {.suffix = "", .is_ours = sidecar_is_our_picture},
    {.suffix = ".2.png", .is_ours = sidecar_is_our_picture},
    {.suffix = ".3.png", .is_ours = sidecar_is_our_picture},
};
static const struct product focus_product = {.suffix = FOCUS_SUFFIX,
                                             .is_ours = sidecar_is_our_picture};

bool hologram_path_is_field(const char *path, bool *is_field, struct error *error)
{
    *is_field = hdf5_writer_accepts(path);
    return *is_field || name_ends_in(path, ".png") ||
           BAD_INPUT(error,
                     "end '%s' in .png for a modulator, or in " HDF5_ENDINGS " for the field",
                     path);
}

static void lay_out(struct hdf5_layout *layout, void *context)
{
    struct hologram_writer *writer = context;
    const struct hologram_description *hologram = writer->hologram;
    const struct optics *optics = hologram->optics;
    const struct numbers *wavelengths = &optics->wavelengths;
    nexus_put_entry(layout, "/entry/hologram", hologram->parameters, hologram->parameter_count);
    hdf5_put_group(layout, DATA, "NXdata");
    hdf5_put_attribute(layout, DATA, "signal", "field");
    hdf5_put_text_attribute(layout, DATA, "axes", (const char *[]){"wavelength", ".", "."}, 3);
    hdf5_put_numbers(layout, DATA "/wavelength", wavelengths->values, wavelengths->count, "m");

    /* The names that h5py reads as a complex number. */
    const size_t size = optics_complex_bytes(optics);
    const hid_t part = optics->is_double ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
    const hid_t type = H5Tcreate(H5T_COMPOUND, size);
    H5Tinsert(type, "r", 0, part);
    H5Tinsert(type, "i", size / 2, part);
    writer->offset = hdf5_put_typed_stack(layout, DATA "/field", type, wavelengths->count,
                                          optics->grid[1], optics->grid[0]);
    H5Tclose(type);
}

bool hologram_writer_begin(struct hologram_writer *writer, const struct comm *comm,
                           const struct output_target *target,
                           const struct hologram_description *hologram, struct error *error)
{
    *writer = (struct hologram_writer){.hologram = hologram};
    struct destination destination = {target, {&hdf5_product}, hologram->pictures == 0};
    for (size_t i = 0; i < hologram->pictures; i++)
        destination.products[destination.product_count++] = &picture_products[i];
    destination.products[destination.product_count++] = &record_product;
    if (hologram->has_focus)
        destination.products[destination.product_count++] = &focus_product;
    if (!staging_begin(&writer->staging, comm, &destination, hologram->bytes, error))
        return false;
    const struct optics *optics = hologram->optics;
    const size_t bytes =
        optics->wavelengths.count * optics_pixels(optics) * optics_complex_bytes(optics);
    return hologram->pictures > 0 ||
           hdf5_writer_open(&writer->file, &writer->staging, bytes, lay_out, writer, error) ||
           staging_finish(&writer->staging, false, error);
}

bool hologram_write_field(const struct hologram_writer *writer, size_t colour, const void *values,
                          struct error *error)
{
    const struct optics *optics = writer->hologram->optics;
    const size_t bytes = optics_pixels(optics) * optics_complex_bytes(optics);
    return hdf5_writer_write(&writer->file, values, bytes, writer->offset + colour * bytes, error);
}

bool hologram_write_picture(const struct hologram_writer *writer, size_t index,
                            const struct picture *picture, struct error *error)
{
    return sidecar_write(&writer->staging, &picture_products[index], sidecar_put_picture, picture,
                         error);
}

bool hologram_write_focus(const struct hologram_writer *writer, const struct picture *picture,
                          struct error *error)
{
    return sidecar_write(&writer->staging, &focus_product, sidecar_put_picture, picture, error);
}

bool hologram_writer_finish(struct hologram_writer *writer, bool ok, struct error *error)
{
    struct staging *staging = &writer->staging;
    if (ok && staging->comm->rank == 0)
        ok = sidecar_write_text(staging, &record_product, writer->hologram->record, error);
    ok = comm_agree(staging->comm, ok, error);
    if (writer->hologram->pictures == 0)
        ok = hdf5_writer_close(&writer->file, ok, error);
    return staging_finish(staging, ok, error);
}
