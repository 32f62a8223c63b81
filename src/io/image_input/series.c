#include "io/image_input/series.h"

#include "base/memory.h"
#include "base/name.h"
#include "base/workers.h"
#include "io/image_input/image_file.h"
#include "io/scan_format.h"

#include <stdlib.h>

/* They mostly wait for the file system, so their number need not follow the cores. */
enum { OPENERS = 16 };

struct member {
    struct file_stamp stamp;
    struct stack *pages;
    struct frame_source *missing; /* if there are no pages */
};

struct series {
    const struct path_list *files;
    bool allow_missing;
    struct member *members;
};

static bool open_member(void *context, size_t file, size_t worker, struct error *error)
{
    (void)worker;
    const struct series *series = context;
    struct member *member = &series->members[file];
    member->stamp = file_stamp_of_path(series->files->paths[file]);
    member->pages = image_file_open(series->files->paths[file], error);
    if (member->pages || !series->allow_missing || error->status != STATUS_BAD_INPUT)
        return member->pages;
    const struct error cause = *error;
    member->missing = frame_source_missing(&cause, error);
    return member->missing;
}

static bool measure(const struct series *series, struct stack_shape *whole, struct error *error)
{
    const struct frame_source *missing = NULL;
    const char *first = NULL;
    size_t frames = 0;
    for (size_t file = 0; file < series->files->count; file++) {
        const struct member *member = &series->members[file];
        const char *path = series->files->paths[file];
        frames += member->pages ? stack_shape(member->pages).frames : 1;
        if (!member->pages) {
            missing = missing ? missing : member->missing;
        } else if (!first) {
            first = path;
            *whole = stack_shape(member->pages);
        } else if (!image_check_alike(stack_shape(member->pages), path, *whole, first, error)) {
            return false;
        }
    }
    whole->frames = frames;
    return !missing || (first && frames == series->files->count) ||
           missing->methods->check(missing, 0, error);
}

static struct stack *join(const struct series *series, struct error *error)
{
    struct stack_shape whole = {0};
    if (!measure(series, &whole, error))
        return NULL;
    struct stack *stack = stack_create(whole.frames, whole.rows, whole.columns, whole.type, error);
    for (size_t file = 0, frame = 0; stack && file < series->files->count; file++) {
        const struct member *member = &series->members[file];
        if (member->missing)
            stack_place(stack, frame++, member->missing, 0);
        for (size_t page = 0; member->pages && page < stack_shape(member->pages).frames; page++)
            stack_place_from(stack, frame++, member->pages, page);
    }
    return stack;
}

static struct stack *series_open(const struct path_list *files, bool allow_missing,
                                 struct scan *scan, struct error *error)
{
    struct series series = {files, allow_missing,
                            memory_alloc(files->count, sizeof *series.members, error)};
    if (!series.members)
        return NULL;
    bool ok = workers_run(OPENERS, files->count, open_member, &series, error);
    for (size_t file = 0; ok && file < files->count; file++)
        ok = scan_add_stamped_file(scan, files->paths[file], series.members[file].stamp, error);
    struct stack *stack = ok ? join(&series, error) : NULL;
    for (size_t file = 0; file < files->count; file++) {
        stack_destroy(series.members[file].pages);
        frame_source_release(series.members[file].missing);
    }
    free(series.members);
    return stack;
}

bool series_open_role(const struct scan_request *request, const struct path_list *files,
                      enum stack_role role, struct scan *scan, struct error *error)
{
    const bool allow_missing =
        role == STACK_PROJECTIONS && request->skipped_views.count > 0 && !request->sinograms;
    scan->stacks[role] = series_open(files, allow_missing, scan, error);
    const struct name span =
        name_printf("%s%s%s", files->paths[0], files->count > 1 ? " to " : "",
                    files->count > 1 ? name_last(files->paths[files->count - 1]) : "");
    return scan->stacks[role] && scan_note_origin(scan, role, span.text, error);
}
