#include "io/output/destination.h"

#include "base/file.h"
#include "io/output/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Leaves room for the names that we put after the output's. */
enum { LONGEST_PATH = PATH_MAX - 2 * NAME_MAX };

struct name destination_path(const struct destination *destination, const char *suffix)
{
    return name_printf("%s%s", name_trim(destination->target->path).text, suffix);
}

struct name destination_parent(const struct destination *destination)
{
    struct name name = destination_path(destination, "");
    return name_printf("%s", dirname(name.text));
}

static bool check_place(const struct destination *destination, struct error *error)
{
    const char *given = destination->target->path;
    if (strlen(given) > LONGEST_PATH)
        return BAD_INPUT(error, "the output's path is longer than %d bytes", LONGEST_PATH);

    struct name name = destination_path(destination, "");
    const char *last = basename(name.text);
    if (strcmp(last, ".") == 0 || strcmp(last, "..") == 0)
        return BAD_INPUT(error, "the output needs a folder of its own: use %sslices/, say", given);

    const struct name parent = destination_parent(destination);
    if (access(name_printf("%s/", parent.text).text, W_OK | X_OK) != 0)
        return BAD_INPUT(error, "cannot write %s in the folder %s: %s", given, parent.text,
                         strerror(errno));
    return true;
}

static bool spare_input(const char *path, const char *input, struct error *error)
{
    return !input ||
           BAD_INPUT(error, "writing %s would destroy the input %s; choose another output", path,
                     input);
}

/* With `deep`, also looks at all that a folder holds. */
static bool spare_inputs(const struct output_target *target, const char *path, bool deep,
                         bool may_be_config, struct error *error)
{
    const size_t config_count = target->config && !may_be_config;
    const char *input, *config;
    return tree_find(path, deep, target->inputs, target->input_count, &input, error) &&
           tree_find(path, deep, &target->config, config_count, &config, error) &&
           spare_input(path, input ? input : config, error);
}

static bool refuse_foreign(const char *path, struct error *error)
{
    return BAD_INPUT(error,
                     "%s is in the way, and raysum replaces only what it wrote; move it or choose "
                     "another output",
                     path);
}

struct survey {
    const struct product *product;
    const char *root;
    size_t files;
};

static bool survey_entry(void *context, const char *path, const struct stat *status, size_t depth,
                         struct error *error)
{
    struct survey *survey = context;
    const struct product *product = survey->product;
    if (depth == 0 && product->is_folder)
        return S_ISDIR(status->st_mode) || refuse_foreign(path, error);
    if (survey->files++ == 0 && product->is_our_tree && !product->is_our_tree(survey->root))
        return refuse_foreign(survey->root, error);
    const bool may_be_ours =
        S_ISREG(status->st_mode) || (S_ISDIR(status->st_mode) && product->is_our_tree);
    return (may_be_ours && product->is_ours(path)) || refuse_foreign(path, error);
}

/* What has the name must give way to a rename, and we want to know that before the work. */
static bool check_movable(const char *path, struct error *error)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, 0, &status) == 0 && status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return BAD_INPUT(error, "%s is a mount point; put the output inside a mounted folder",
                         path);
    if (access(path, W_OK) != 0)
        return BAD_INPUT(error, "cannot replace %s: %s", path, strerror(errno));

    const char *const here = ".", *found;
    return tree_find(path, false, &here, 1, &found, error) &&
           (!found || BAD_INPUT(error, "%s is the current folder; run from outside it", path));
}

/* Leaves st_mode 0 where the name is free. */
static bool look_at(const char *path, struct stat *status, struct error *error)
{
    if (lstat(path, status) == 0)
        return true;
    status->st_mode = 0;
    return errno == ENOENT || BAD_INPUT(error, "cannot write %s: %s", path, strerror(errno));
}

static bool check_product(const struct destination *destination, size_t index, struct error *error)
{
    const struct output_target *target = destination->target;
    const struct product *product = destination->products[index];
    const struct name path = destination_path(destination, product->suffix);
    struct stat status;
    if (!look_at(path.text, &status, error))
        return false;
    if (!status.st_mode)
        return true;
    if (!spare_inputs(target, path.text, false, product->may_be_config, error))
        return false;
    if (S_ISLNK(status.st_mode))
        return BAD_INPUT(error, "%s is a symbolic link; remove it, or give the path it leads to",
                         path.text);

    /* The survey stops at the first foreign file, so a large foreign tree is never searched. */
    struct survey survey = {product, path.text, 0};
    if (!tree_walk(path.text, survey_entry, &survey, error) ||
        !spare_inputs(target, path.text, true, product->may_be_config, error))
        return false;
    if (index == 0 && survey.files > 0 && !target->overwrite)
        return BAD_INPUT(error, "%s exists; give --overwrite%s to replace it", target->path,
                         target->resume ? " as well as --resume" : "");
    return check_movable(path.text, error);
}

static bool refuse_any_content(void *context, const char *path, const struct stat *status,
                               size_t depth, struct error *error)
{
    (void)path;
    (void)status;
    return depth == 0 || refuse_foreign(context, error);
}

static bool check_partial(const struct destination *destination, struct error *error)
{
    struct name path = destination_path(destination, PARTIAL_SUFFIX);
    struct stat status, lock;
    if (!look_at(path.text, &status, error))
        return false;
    if (!status.st_mode)
        return true;
    if (!S_ISDIR(status.st_mode))
        return spare_inputs(destination->target, path.text, false, false, error) &&
               refuse_foreign(path.text, error);
    if (lstat(name_printf("%s/" LOCK_NAME, path.text).text, &lock) != 0 || !S_ISREG(lock.st_mode))
        return tree_walk(path.text, refuse_any_content, path.text, error);
    return spare_inputs(destination->target, path.text, true, false, error);
}

bool destination_check(const struct destination *destination, struct error *error)
{
    if (!check_place(destination, error))
        return false;
    for (size_t index = 0; index < destination->product_count; index++)
        if (!check_product(destination, index, error))
            return false;
    return check_partial(destination, error);
}

bool destination_refuse_creation(const char *path, struct error *error)
{
    const bool denied = errno == EACCES || errno == EPERM || errno == EROFS || errno == ENOENT;
    error_set(error, denied ? STATUS_BAD_INPUT : STATUS_FAILED, "cannot create %s: %s", path,
              file_failure_cause(name_parent(path).text));
    return false;
}
