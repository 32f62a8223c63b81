/* NXtomo, and the looser NeXus files that have a camera with an image_key. */
#include "io/hdf5_input/layout.h"

#include "io/hdf5_input/metadata.h"
#include "io/hdf5_input/storage.h"
#include "io/scan_format.h"

#include <math.h>
#include <string.h>

/* The first two members of a group that pass a test. */
struct matches {
    hid_t file;
    bool (*test)(const struct matches *matches, const char *path);
    size_t frames;
    struct name first, second;
};

static void note_match(void *context, const char *path)
{
    struct matches *matches = context;
    if (!*matches->second.text && matches->test(matches, path))
        *(*matches->first.text ? &matches->second : &matches->first) = name_printf("%s", path);
}

static bool find_matches(struct matches *matches, const char *group)
{
    object_visit_members(matches->file, group, note_match, matches);
    return *matches->first.text;
}

static bool is_declared(const struct matches *matches, const char *group)
{
    const struct name path = name_printf("%s/definition", group);
    return strcmp(metadata_text(matches->file, path.text).text, "NXtomo") == 0;
}

static bool is_live_camera(const struct matches *matches, const char *group)
{
    return *layout_member(matches->file, group, "image_key").text &&
           extent_at(matches->file, name_printf("%s/data", group).text).rank == AXES;
}

/* Its link to the frames is dead, which opening them will explain. */
static bool is_dead_camera(const struct matches *matches, const char *group)
{
    const struct name frames = layout_member(matches->file, group, "data");
    return object_is_alive(matches->file, name_printf("%s/image_key", group).text) &&
           *frames.text && !object_is_alive(matches->file, frames.text);
}

static bool is_like_theta(const struct matches *matches, const char *path)
{
    if (!strcasestr(name_last(path), "theta"))
        return false;
    const struct dataset_extent extent = extent_at(matches->file, path);
    return extent.rank == 1 && extent.sizes[0] == matches->frames;
}

/* The groups of an entry that hold frames as `data`. */
static struct matches find_cameras(hid_t file, const char *entry)
{
    const struct name instrument = name_printf("%s/instrument", entry);
    const struct name usual = name_printf("%s/detector", instrument.text);
    const struct name plot = name_printf("%s/data", entry);
    const bool has_usual = *layout_member(file, usual.text, "data").text;
    struct matches cameras = {.file = file, .test = is_live_camera};
    if (has_usual && *layout_member(file, usual.text, "image_key").text) {
        cameras.first = usual;
    } else if (!find_matches(&cameras, instrument.text)) {
        cameras.test = is_dead_camera;
        if (has_usual && is_declared(&cameras, entry))
            cameras.first = usual;
        else if (is_live_camera(&cameras, plot.text) || is_dead_camera(&cameras, plot.text))
            cameras.first = plot;
        else
            find_matches(&cameras, instrument.text);
    }
    return cameras;
}

/* Diamond puts NXtomo in a subentry of its own entry. */
static struct matches find_subentries(hid_t file, const char *group)
{
    struct matches subentries = {.file = file, .test = is_declared};
    if (is_declared(&subentries, group) || !find_matches(&subentries, group))
        subentries.first = name_printf("%s", group);
    return subentries;
}

bool nxtomo_is_scan(hid_t file, const char *group)
{
    return *find_cameras(file, find_subentries(file, group).first.text).first.text;
}

static void find_first(hid_t file, const char *group, const char *member, struct name *path)
{
    if (!*path->text)
        *path = layout_member(file, group, member);
}

static void find_angles(hid_t file, const char *entry, const char *camera, struct layout *layout)
{
    const char *frames = layout->stacks[STACK_PROJECTIONS].text;
    /* NeXus shows a camera's frames again in a group of the camera's name, with their axes. */
    const struct name neighbours[] = {name_parent(frames),
                                      name_printf("%s/%s", entry, name_last(camera)),
                                      name_printf("%s/data", entry)};
    find_first(file, entry, "sample/rotation_angle", &layout->angles);
    for (size_t item = 0; item < LENGTH_OF(neighbours); item++)
        find_first(file, neighbours[item].text, "rotation_angle", &layout->angles);
    struct matches thetas = {file, is_like_theta, .frames = extent_at(file, frames).sizes[0]};
    for (size_t item = 0; item < LENGTH_OF(neighbours) && !*layout->angles.text; item++) {
        find_matches(&thetas, neighbours[item].text);
        layout->angles = thetas.first;
        layout->rival_angles = thetas.second;
    }
}

static double square_pixel(hid_t file, const char *group)
{
    const double x = metadata_millimetres(file, name_printf("%s/x_pixel_size", group).text);
    const double y = metadata_millimetres(file, name_printf("%s/y_pixel_size", group).text);
    return y == 0 || fabs(x - y) <= SQUARE_PIXEL_TOLERANCE * x ? x : 0;
}

/* What the sample has of its own allows for lenses and a focus, which the camera's lengths do not.
 * The source's distance is negative in NeXus, though not in every file. */
static void find_lengths(hid_t file, const char *entry, struct layout *layout)
{
    const char *camera = layout->camera.text;
    const struct name sample = name_printf("%s/sample", entry);
    const struct name source = name_printf("%s/instrument/source/distance", entry);
    const double source_mm = fabs(metadata_number(file, source.text)) *
                             metadata_unit(file, source.text, QUANTITY_LENGTH);
    const double camera_mm = metadata_millimetres(file, name_printf("%s/distance", camera).text);
    layout->source_mm = isfinite(source_mm) ? source_mm : 0;
    if (layout->source_mm > 0 && camera_mm > 0)
        layout->magnification = 1 + camera_mm / source_mm;
    const double magnification = fmax(layout->magnification, 1);
    layout->pixel_mm = *layout_member(file, sample.text, "x_pixel_size").text
                           ? square_pixel(file, sample.text)
                           : square_pixel(file, camera) / magnification;
    layout->distance_mm =
        metadata_millimetres(file, name_printf("%s/propagation_distance", sample.text).text);
    if (layout->distance_mm == 0)
        layout->distance_mm = camera_mm / magnification;
}

/* ESRF's software marks its entries, and its rows run downwards unless they are flipped. NeXus
 * itself leaves that open. */
static void find_stage(hid_t file, const char *entry, struct layout *layout)
{
    const bool has_axes = *metadata_attribute(file, entry, "NeXus_Coordinate_System").text;
    double version;
    const bool has_version = *metadata_attribute(file, entry, "definition").text &&
                             metadata_attribute_numbers(file, entry, "version", &version, 1);
    layout->beam_is_x = !has_axes && has_version && version < 2;
    for (int index = 0; index < 3; index++) {
        const enum stage_axis axis = layout_stage_axis(layout, index);
        layout->tracks[layout->track_count++] = (struct layout_track){
            layout_member(file, entry, name_printf("sample/%c_translation", 'x' + index).text),
            axis, STAGE_NO_UNIT, axis != STAGE_UP || has_axes || has_version};
    }
}

/* The source's energy is the storage ring's, and no help. */
static double find_energy(hid_t file, const char *entry)
{
    static const char *const places[] = {"instrument/beam/incident_energy", "beam/incident_energy",
                                         "instrument/monochromator/energy"};
    double kev = 0;
    for (size_t i = 0; kev == 0 && i < LENGTH_OF(places); i++)
        kev = metadata_kev(file, name_printf("%s/%s", entry, places[i]).text);
    return kev;
}

/* Behind a dead link there is no telling a camera from another device, so both are named. */
static bool refuse_rivals(const struct matches *cameras, struct error *error)
{
    const struct name first = name_printf("%s/data", cameras->first.text);
    const struct name second = name_printf("%s/data", cameras->second.text);
    struct error one, other;
    SCOPED const hid_t first_frames = object_open(cameras->file, first.text, &one);
    SCOPED const hid_t second_frames = object_open(cameras->file, second.text, &other);
    if (first_frames < 0 && second_frames < 0)
        return BAD_INPUT(error, "no detector has its frames: %s; %s", one.message, other.message);
    return BAD_INPUT(error, "%s and %s both hold frames; pick one with --data-path", first.text,
                     second.text);
}

bool nxtomo_find(hid_t file, const char *group, const char *frames, struct layout *layout,
                 struct error *error)
{
    const struct matches entries = find_subentries(file, group);
    if (*entries.second.text)
        return BAD_INPUT(error, "%s and %s are both scans; pick one with --entry",
                         entries.first.text, entries.second.text);
    const char *entry = entries.first.text;
    struct matches cameras = find_cameras(file, entry);
    if (frames &&
        (*cameras.second.text || *layout_member(file, name_parent(frames).text, "image_key").text))
        cameras.first = name_parent(frames);
    else if (*cameras.second.text)
        return refuse_rivals(&cameras, error);
    const char *camera = cameras.first.text;

    layout->format = "NXtomo";
    layout->stacks[STACK_PROJECTIONS] =
        frames ? name_printf("%s", frames) : name_printf("%s/data", camera);
    find_first(file, camera, "image_key", &layout->keys);
    find_first(file, entry, "data/image_key", &layout->keys);
    find_angles(file, entry, camera, layout);
    layout->camera = strcmp(name_last(camera), "data") == 0
                         ? name_printf("%s/instrument/detector", entry)
                         : name_printf("%s", camera);
    layout->times = layout_member(file, layout->camera.text, "count_time");
    layout->monitor = layout_member(file, entry, "control/data");
    layout->energy_kev = find_energy(file, entry);
    find_lengths(file, entry, layout);
    find_stage(file, entry, layout);
    return true;
}
