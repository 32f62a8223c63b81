#include "io/output/tree.h"

#include "base/memory.h"
#include "base/order.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* fts meets each folder twice; `skipped` is the meeting to pass over, FTS_D or FTS_DP. */
static bool walk(const char *root, int skipped, tree_visitor *visit, void *context,
                 struct error *error)
{
    FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return FAILURE(error, "cannot read %s: %s", root, strerror(errno));
    bool ok = true;
    for (const FTSENT *entry; ok && (entry = fts_read(tree));) {
        const int kind = entry->fts_info;
        if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
            ok =
                entry->fts_errno == ENOENT ||
                BAD_INPUT(error, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
        else if (kind != skipped)
            ok = visit(context, entry->fts_path, entry->fts_statp, (size_t)entry->fts_level, error);
    }
    fts_close(tree);
    return ok;
}

bool tree_walk(const char *root, tree_visitor *visit, void *context, struct error *error)
{
    return walk(root, FTS_DP, visit, context, error);
}

struct identity {
    dev_t device;
    ino_t inode;
    const char *path;
};

struct search {
    struct identity *wanted; /* sorted */
    size_t count;
    const char *found;
};

static int compare_identities(const void *left, const void *right)
{
    const struct identity *a = left, *b = right;
    return a->device != b->device ? ORDER(a->device, b->device) : ORDER(a->inode, b->inode);
}

static bool search_entry(void *context, const char *path, const struct stat *status, size_t depth,
                         struct error *error)
{
    (void)depth;
    (void)error;
    struct search *search = context;
    const struct identity entry = {status->st_dev, status->st_ino, path};
    const struct identity *match =
        bsearch(&entry, search->wanted, search->count, sizeof entry, compare_identities);
    if (match)
        search->found = match->path;
    return true;
}

bool tree_find(const char *root, bool deep, const char *const *files, size_t count,
               const char **found, struct error *error)
{
    struct search search = {.wanted = memory_alloc(count, sizeof *search.wanted, error)};
    if (!search.wanted)
        return false;
    struct stat status;
    for (size_t i = 0; i < count; i++)
        if (stat(files[i], &status) == 0)
            search.wanted[search.count++] =
                (struct identity){status.st_dev, status.st_ino, files[i]};
    qsort(search.wanted, search.count, sizeof *search.wanted, compare_identities);

    if (stat(root, &status) == 0)
        search_entry(&search, root, &status, 0, error);
    const bool ok = !deep || search.count == 0 || tree_walk(root, search_entry, &search, error);
    *found = search.found;
    free(search.wanted);
    return ok;
}

static bool remove_entry(void *kept, const char *path, const struct stat *status, size_t depth,
                         struct error *error)
{
    (void)status;
    if (depth == 0 || (depth == 1 && strcmp(basename(path), kept) == 0))
        return true;
    return remove(path) == 0 || errno == ENOENT ||
           FAILURE(error, "cannot remove %s: %s", path, strerror(errno));
}

bool tree_clear(const char *folder, const char *kept, struct error *error)
{
    return walk(folder, FTS_D, remove_entry, (void *)kept, error);
}
