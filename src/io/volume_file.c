#include "io/volume_file.h"

#include "io/hdf5_input/metadata.h"
#include "io/image_input/listing.h"
#include "io/image_input/tiff_reader.h"
#include "io/scan_format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PARAMETERS "/entry/reconstruction/parameters"

static enum volume_unit unit_named(const char *name)
{
    return name_is_among(name, "|1/mm|")       ? UNIT_PER_MM
           : name_is_among(name, "|1/pixel|")  ? UNIT_PER_PIXEL
           : name_is_among(name, "|mm|pixel|") ? UNIT_LENGTH
                                               : UNIT_UNKNOWN;
}

static struct voxel_size nexus_voxel(hid_t file)
{
    if (strcmp(metadata_attribute(file, "/entry/data/x", "units").text, "pixel") == 0)
        return (struct voxel_size){fmax(metadata_number(file, PARAMETERS "/bin"), 1), false};
    return (struct voxel_size){metadata_millimetres(file, PARAMETERS "/voxel"), true};
}

static bool read_nexus_scale(const char *path, struct volume_scale *scale, struct error *error)
{
    SCOPED const hid_t file = object_open_file(path, error);
    if (file < 0)
        return false;
    const struct name units = metadata_attribute(file, VOLUME_DATASET, "units");
    *scale = (struct volume_scale){unit_named(units.text), nexus_voxel(file).length};
    return true;
}

/* Of a line KEY=VALUE in ImageJ's form of description; empty if there is none. */
static struct name described(const char *description, const char *key)
{
    const struct name start = name_printf("\n%s=", key);
    const char *line = strstr(description, start.text);
    const char *value = line ? line + strlen(start.text) : "";
    return name_printf("%.*s", (int)strcspn(value, "\n"), value);
}

static struct volume_scale scale_in(TIFF *tiff)
{
    const char *software, *description;
    if (!TIFFGetField(tiff, TIFFTAG_SOFTWARE, &software) ||
        strncmp(software, "raysum ", strlen("raysum ")) != 0 ||
        !TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description))
        return (struct volume_scale){0};
    const double centimetres = strtod(described(description, "spacing").text, NULL);
    return (struct volume_scale){unit_named(described(description, "vunit").text),
                                 10 * centimetres};
}

static bool read_slices_scale(const char *path, struct volume_scale *scale, struct error *error)
{
    struct listing listing = {0};
    bool ok = listing_read(path, &listing, error);
    if (ok && listing.images.count > 0 && name_ends_in(listing.images.paths[0], ".tiff")) {
        struct input_file *file = input_file_open(listing.images.paths[0], error);
        struct tiff_reader reader = {0};
        ok = file && tiff_reader_open(&reader, file, 0, error);
        if (ok)
            *scale = scale_in(reader.tiff);
        tiff_reader_close(&reader);
        input_file_close(file);
    }
    listing_clear(&listing);
    return ok;
}

bool volume_file_scale(const char *path, struct volume_scale *scale, struct error *error)
{
    *scale = (struct volume_scale){0};
    return (hdf5_scan_format.recognises(path) ? read_nexus_scale : read_slices_scale)(path, scale,
                                                                                      error);
}

bool volume_file_check(const char *path, struct error *error)
{
    if (!hdf5_scan_format.recognises(path))
        return true;
    SCOPED const hid_t file = object_open_file(path, error);
    return file >= 0 &&
           (!(metadata_number(file, VOLUME_DATASET "_scaling_factor") > 0) ||
            BAD_INPUT(error,
                      "%s holds scaled whole numbers; give a volume that was made without --bits",
                      path));
}

bool volume_file_voxel(const char *path, struct voxel_size *voxel, struct error *error)
{
    *voxel = (struct voxel_size){0};
    if (!hdf5_scan_format.recognises(path))
        return true;
    SCOPED const hid_t file = object_open_file(path, error);
    if (file >= 0)
        *voxel = nexus_voxel(file);
    return file >= 0;
}
