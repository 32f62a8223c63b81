#include "solver/saved_states.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "state_"

enum { FORMAT_VERSION = 1 };

struct state_header saved_state_header(struct saved_state state, size_t bytes)
{
    return (struct state_header){"raysum state",   FORMAT_VERSION,   state.planes.begin,
                                 state.planes.end, state.iterations, bytes};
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

static bool read_iterations(const char *folder, struct saved_state *state, struct error *error)
{
    const struct name path = saved_state_path(folder, state->planes);
    const int file = open(path.text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAILURE(error, "cannot read %s: %s", path.text, strerror(errno));
    struct state_header header = {0};
    const bool ok = file_read_at(file, path.text, &header, sizeof header, 0, error);
    state->iterations = header.iterations;
    const struct state_header wanted = saved_state_header(*state, (size_t)lseek(file, 0, SEEK_END));
    close(file);
    return ok && (memcmp(&header, &wanted, sizeof header) == 0 ||
                  BAD_INPUT(error, "%s is damaged, or in another format", path.text));
}

bool saved_states_survey(const char *folder, struct saved_state *states, size_t planes,
                         struct error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return FAILURE(error, "cannot read %s: %s", folder, strerror(errno));
    bool ok = true;
    for (struct saved_state state; ok && next_state(listing, planes, &state.planes);) {
        ok = read_iterations(folder, &state, error);
        for (size_t plane = state.planes.begin; ok && plane < state.planes.end; plane++)
            if (state.iterations > states[plane].iterations)
                states[plane] = state;
    }
    closedir(listing);
    return ok;
}

void saved_states_prune(const char *folder, const bool *finished, size_t planes)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (struct range held; next_state(listing, planes, &held);)
        if (!memchr(finished + held.begin, false, range_length(held)))
            unlink(saved_state_path(folder, held).text);
    closedir(listing);
}
