#include "solver/saved_states.h"

#include "base/checksum.h"
#include "base/file.h"
#include "base/memory.h"
#include "config.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "state_"
#define PIECE_BYTES (4 * MIB)

enum { FORMAT_VERSION = 2 };

struct state_header saved_state_header(const struct saved_state *state)
{
    return (struct state_header){.mark = "raysum state",
                                 .version = saved_state_is_format_1(state) ? 1 : FORMAT_VERSION,
                                 .first_plane = state->planes.begin,
                                 .end_plane = state->planes.end,
                                 .iterations = state->iterations,
                                 .bytes = state->bytes,
                                 .ny = state->ny,
                                 .nx = state->nx,
                                 .program_version = PACKAGE_VERSION};
}

struct name saved_state_path(const char *folder, struct range planes)
{
    return name_printf("%s/" PREFIX "%zu_%zu", folder, planes.begin, planes.end);
}

struct name saved_state_draft(const char *folder, struct range planes)
{
    return saved_state_path(name_parent(folder).text, planes);
}

/* False at the folder's end. */
static bool next_state(DIR *listing, size_t most_planes, struct range *planes)
{
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0)
            continue;
        char *rest;
        planes->begin = strtoul(entry->d_name + strlen(PREFIX), &rest, 10);
        planes->end = *rest ? strtoul(rest + 1, NULL, 10) : 0;
        if (planes->begin < planes->end && planes->end <= most_planes)
            return true;
    }
    return false;
}

static bool open_state(const char *path, int *file, struct error *error)
{
    *file = open(path, O_RDONLY | O_CLOEXEC);
    return *file >= 0 || FAILURE(error, "cannot read %s: %s", path, strerror(errno));
}

/* Fills in all but the state's planes. */
static bool read_header(int file, const char *path, struct saved_state *state, struct error *error)
{
    struct state_header header;
    const size_t bytes = (size_t)lseek(file, 0, SEEK_END);
    *state = (struct saved_state){.planes = state->planes, .bytes = bytes};
    if (!file_read_at(file, path, &header, sizeof header, 0, error) ||
        !file_read_at(file, path, &state->checksum, sizeof state->checksum,
                      bytes - sizeof state->checksum, error))
        return false;
    state->iterations = header.iterations;
    if (header.version == FORMAT_VERSION) {
        state->ny = header.ny;
        state->nx = header.nx;
        state->is_of_this_version =
            strncmp(header.program_version, PACKAGE_VERSION, sizeof header.program_version) == 0;
    }
    const struct state_header wanted = saved_state_header(state);
    const size_t most_iterations = bytes / sizeof(double) / range_length(state->planes);
    return (memcmp(&header, &wanted, offsetof(struct state_header, ny)) == 0 &&
            state->iterations < most_iterations) ||
           BAD_INPUT(error, "%s is damaged, or in another format", path);
}

static bool describe_state(const char *folder, struct saved_state *state, struct error *error)
{
    const struct name path = saved_state_path(folder, state->planes);
    int file;
    if (!open_state(path.text, &file, error))
        return false;
    const bool ok = read_header(file, path.text, state, error);
    close(file);
    return ok;
}

bool saved_states_survey(const char *folder, struct saved_state *states, size_t planes,
                         bool coupled, struct error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return FAILURE(error, "cannot read %s: %s", folder, strerror(errno));
    bool ok = true;
    for (struct saved_state state;
         ok && next_state(listing, coupled ? SIZE_MAX : planes, &state.planes);) {
        ok = describe_state(folder, &state, error);
        const struct range served = coupled ? (struct range){0, planes} : state.planes;
        for (size_t plane = served.begin; ok && plane < served.end; plane++)
            if (state.iterations > states[plane].iterations)
                states[plane] = state;
    }
    closedir(listing);
    return ok;
}

/* The words that the checksum of a plane's state covers. A run of unfinished planes that go on from
 * one state counts it once. */
static size_t words_to_verify(const struct saved_state *states, const bool *finished, size_t plane)
{
    const struct saved_state *state = &states[plane];
    const bool repeats = plane > 0 && !finished[plane - 1] &&
                         memcmp(&state[-1].planes, &state->planes, sizeof state->planes) == 0;
    if (finished[plane] || repeats || saved_state_is_format_1(state))
        return 0;
    return (state->bytes - sizeof state->checksum) / sizeof(uint32_t);
}

static bool add_up(const char *path, struct range words, uint64_t *checksum, struct error *error)
{
    int file;
    if (!open_state(path, &file, error))
        return false;
    const struct range bytes = {words.begin * sizeof(uint32_t), words.end * sizeof(uint32_t)};
    void *buffer = memory_alloc_aligned(PIECE_BYTES, error);
    bool ok = buffer;
    for (size_t offset = bytes.begin; ok && offset < bytes.end; offset += PIECE_BYTES) {
        const size_t length = size_min(bytes.end - offset, PIECE_BYTES);
        ok = file_read_at(file, path, buffer, length, offset, error);
        *checksum += ok ? checksum_of(buffer, length, offset) : 0;
    }
    free(buffer);
    close(file);
    return ok;
}

static bool add_up_share(const struct comm *comm, const char *folder,
                         const struct saved_state *states, const bool *finished, size_t planes,
                         uint64_t *checksums, struct error *error)
{
    struct range all = {0, 0}, words = {0, 0};
    for (size_t plane = 0; plane < planes; plane++)
        all.end += words_to_verify(states, finished, plane);
    const struct range share = range_share(all, comm->rank, comm->ranks);
    for (size_t plane = 0; plane < planes; plane++) {
        words = (struct range){words.end, words.end + words_to_verify(states, finished, plane)};
        const struct range own = range_overlap(words, share);
        if (range_length(own) > 0 &&
            !add_up(saved_state_path(folder, states[plane].planes).text,
                    (struct range){own.begin - words.begin, own.end - words.begin},
                    &checksums[plane], error))
            return false;
    }
    return true;
}

bool saved_states_verify(const struct comm *comm, const char *folder,
                         const struct saved_state *states, const bool *finished, size_t planes,
                         struct error *error)
{
    file_refresh_folder(folder);
    uint64_t *checksums = memory_alloc(planes, sizeof *checksums, error);
    bool ok = checksums && add_up_share(comm, folder, states, finished, planes, checksums, error);
    ok = comm_agree(comm, ok, error) && ok;
    if (ok)
        comm_sum(comm, checksums, planes);
    for (size_t plane = 0; ok && plane < planes; plane++)
        if (words_to_verify(states, finished, plane) && checksums[plane] != states[plane].checksum)
            ok = BAD_INPUT(error, "%s is damaged: it does not match its checksum",
                           saved_state_path(folder, states[plane].planes).text);
    free(checksums);
    return ok;
}

void saved_states_prune(const char *folder, const bool *finished, size_t planes)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (struct range held; next_state(listing, planes, &held);)
        if (!finished || !memchr(finished + held.begin, false, range_length(held)))
            unlink(saved_state_path(folder, held).text);
    closedir(listing);
}
