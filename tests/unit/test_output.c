#include "harness.h"

#include "base/workers.h"
#include "io/output/destination.h"
#include "io/output/tree.h"

#include <hdf5.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>
#include <unistd.h>

enum { NX = 7, NY = 11, NZ = 5, PIECE_ROWS = 4, WORKERS = 3 };

static const char *const NAMES[] = {"volume.h5", "slices/"};

static const struct volume_description VOLUME = {
    .nx = NX, .ny = NY, .nz = NZ, .voxel = 1, .scan = "/scan.h5", .record = RECORD_MARK "\n"};

/* An output in a new folder. */
struct site {
    struct name folder, path;
    struct output_target target;
};

static void site_create(struct site *site, const char *name)
{
    site->folder = name_printf("%s/raysum-test-XXXXXX", P_tmpdir);
    CU_ASSERT_PTR_NOT_NULL(mkdtemp(site->folder.text));
    site->path = name_printf("%s/%s", site->folder.text, name);
    site->target = (struct output_target){.path = site->path.text};
}

static void site_destroy(const struct site *site)
{
    struct error error;
    REQUIRE(tree_clear(site->folder.text, "", &error));
    CU_ASSERT_EQUAL(rmdir(site->folder.text), 0);
}

struct filling {
    struct output *output;
    size_t seed;
    size_t failing_slice; /* NZ for none */
};

struct piece {
    const struct filling *filling;
    size_t slice;
    float values[PIECE_ROWS * NX];
};

static const float *fetch_noise(void *context, struct range rows, struct error *error)
{
    struct piece *piece = context;
    if (piece->slice == piece->filling->failing_slice && rows.begin > 0) {
        error_set(error, STATUS_FAILED, "the source failed");
        return NULL;
    }
    const size_t first = piece->filling->seed + (piece->slice * NY + rows.begin) * NX;
    for (size_t i = 0; i < range_length(rows) * NX; i++)
        piece->values[i] = noise_value(first + i);
    return piece->values;
}

static bool fill_slice(void *context, size_t slice, size_t worker, struct error *error)
{
    (void)worker;
    struct piece piece = {.filling = context, .slice = slice};
    const struct slice_source source = {PIECE_ROWS, fetch_noise, &piece};
    return output_write_slice(piece.filling->output, slice, &source, error);
}

static bool fill(struct filling filling, size_t slices, struct error *error)
{
    return filling.output &&
           output_finish(filling.output, workers_run(WORKERS, slices, fill_slice, &filling, error),
                         error);
}

static struct filling begin(const struct site *site, size_t seed, struct error *error)
{
    return (struct filling){output_create(harness_comm(), &site->target, &VOLUME, error), seed, NZ};
}

static void read_dataset(const char *path, const char *dataset, float *values)
{
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t data = H5Dopen2(file, dataset, H5P_DEFAULT);
    H5Dread(data, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    H5Dclose(data);
    H5Fclose(file);
}

static void read_nexus(const char *path, float *values)
{
    read_dataset(path, "/entry/data/data", values);
}

static void read_tiffs(const char *folder, float *values)
{
    for (size_t slice = 0; slice < NZ; slice++) {
        TIFF *tiff = TIFFOpen(name_printf("%sslice_0000%zu.tiff", folder, slice).text, "r");
        if (!tiff)
            return;
        for (uint32_t row = 0; row < NY; row++)
            TIFFReadScanline(tiff, values + (slice * NY + row) * NX, row, 0);
        TIFFClose(tiff);
    }
}

static bool holds_noise(const struct site *site, size_t seed)
{
    float values[NZ * NY * NX] = {0};
    (strstr(site->path.text, ".h5") ? read_nexus : read_tiffs)(site->path.text, values);
    for (size_t i = 0; i < LENGTH_OF(values); i++)
        if (values[i] != noise_value(seed + i))
            return false;
    return true;
}

TEST(output_has_its_name_only_once_it_is_whole)
{
    for (size_t i = 0; i < LENGTH_OF(NAMES); i++) {
        struct error error;
        struct site site;
        site_create(&site, NAMES[i]);
        const struct filling filling = begin(&site, 1, &error);
        CU_ASSERT_NOT_EQUAL(access(site.path.text, F_OK), 0);
        REQUIRE(fill(filling, NZ, &error));
        CU_ASSERT(holds_noise(&site, 1));
        site_destroy(&site);
    }
}

TEST(output_that_fails_leaves_the_earlier_one)
{
    for (size_t i = 0; i < LENGTH_OF(NAMES); i++) {
        struct error error;
        struct site site;
        site_create(&site, NAMES[i]);
        site.target.overwrite = true;
        REQUIRE(fill(begin(&site, 1, &error), NZ, &error));

        struct filling failing = begin(&site, 2, &error);
        failing.failing_slice = 3;
        CU_ASSERT_FALSE(fill(failing, NZ, &error));
        CU_ASSERT_STRING_EQUAL(error.message, "the source failed");
        CU_ASSERT(holds_noise(&site, 1));

        REQUIRE(fill(begin(&site, 3, &error), NZ, &error));
        CU_ASSERT(holds_noise(&site, 3));
        site_destroy(&site);
    }
}

TEST(output_with_a_slice_missing_leaves_nothing)
{
    for (size_t i = 0; i < LENGTH_OF(NAMES); i++) {
        struct error error;
        struct site site;
        site_create(&site, NAMES[i]);
        CU_ASSERT_FALSE(fill(begin(&site, 1, &error), NZ - 1, &error));
        CU_ASSERT_STRING_EQUAL(error.message, "4 slices were written, not 5");
        CU_ASSERT_EQUAL(rmdir(site.folder.text), 0);
    }
}

TEST(output_refuses_a_second_job_and_the_first_goes_on)
{
    for (size_t i = 0; i < LENGTH_OF(NAMES); i++) {
        struct error error;
        struct site site;
        site_create(&site, NAMES[i]);
        const struct filling first = begin(&site, 1, &error);
        CU_ASSERT_FALSE(output_check(&site.target, &error));
        CU_ASSERT_PTR_NULL(begin(&site, 2, &error).output);
        CU_ASSERT_PTR_NOT_NULL(strstr(error.message, "another job"));
        REQUIRE(fill(first, NZ, &error));
        CU_ASSERT(holds_noise(&site, 1));
        site_destroy(&site);
    }
}

TEST(output_spares_a_file_that_took_its_name_meanwhile)
{
    struct error error;
    struct site site;
    site_create(&site, NAMES[0]);
    site.target.overwrite = true;
    const struct filling filling = begin(&site, 1, &error);
    REQUIRE(filling.output);
    CU_ASSERT_EQUAL(mknod(site.path.text, S_IFREG | DEFFILEMODE, 0), 0);
    CU_ASSERT_FALSE(fill(filling, NZ, &error));
    struct stat status;
    CU_ASSERT(stat(site.path.text, &status) == 0 && status.st_size == 0);
    site_destroy(&site);
}

TEST(output_too_large_for_the_disk_is_refused_at_once)
{
    struct error error;
    struct site site;
    site_create(&site, NAMES[0]);
    const struct volume_description huge = {.nx = MAX_COLUMNS, .ny = MAX_COLUMNS, .nz = MAX_ROWS};
    CU_ASSERT_PTR_NULL(output_create(harness_comm(), &site.target, &huge, &error));
    CU_ASSERT_PTR_NOT_NULL(strstr(error.message, "needs 128 PiB"));
    CU_ASSERT_EQUAL(rmdir(site.folder.text), 0);
}

static bool file_holds(const char *path, const char *wanted)
{
    char text[16 * KIB] = {0};
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const size_t bytes = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    return memmem(text, bytes, wanted, strlen(wanted));
}

static bool write_with_residuals(const struct site *site, struct error *error)
{
    double residuals[3] = {0};
    struct volume_description volume = VOLUME;
    volume.residuals = residuals;
    volume.residual_count = LENGTH_OF(residuals);
    struct output *output = output_create(harness_comm(), &site->target, &volume, error);
    memcpy(residuals, (double[]){0.5, 0.25, NAN}, sizeof residuals);
    return fill((struct filling){output, 1, NZ}, NZ, error);
}

TEST(output_stores_residuals_that_are_known_only_at_the_end)
{
    struct error error;
    struct site site;
    site_create(&site, "volume.h5");
    REQUIRE(write_with_residuals(&site, &error));
    float stored[3] = {0};
    read_dataset(site.path.text, "/entry/reconstruction/residuals", stored);
    CU_ASSERT(stored[0] == 0.5F && stored[1] == 0.25F && isnan(stored[2]));
    CU_ASSERT(holds_noise(&site, 1));
    CU_ASSERT(file_holds(name_printf("%s.ini", site.path.text).text, "\n; residual = 0.25\n"));
    site_destroy(&site);

    site_create(&site, "volume.zarr");
    REQUIRE(write_with_residuals(&site, &error));
    CU_ASSERT(file_holds(name_printf("%s/.zattrs", site.path.text).text,
                         "\"residuals\": [\n      0.5,\n      0.25,\n      null\n"));
    site_destroy(&site);
}
