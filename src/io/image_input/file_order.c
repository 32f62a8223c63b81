#include "io/image_input/file_order.h"

#include "base/memory.h"
#include "base/order.h"
#include "io/image_input/file_names.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct numbered {
    const char *path, *digits;
    size_t number;
};

static int compare_numbers(const void *left, const void *right)
{
    const struct numbered *a = left, *b = right;
    return a->number != b->number ? ORDER(a->number, b->number) : strcmp(a->path, b->path);
}

/* Sorts by one of the runs of digits in the paths. False if one has no such run. */
static bool sort_by_run(struct numbered *items, size_t count, size_t run)
{
    for (size_t item = 0; item < count; item++) {
        const char *digits = strpbrk(items[item].path, DIGITS);
        for (size_t passed = 0; digits && passed < run; passed++)
            digits = strpbrk(digits + strspn(digits, DIGITS), DIGITS);
        if (!digits)
            return false;
        items[item].digits = digits;
        items[item].number = strtoull(digits, NULL, 10);
    }
    qsort(items, count, sizeof *items, compare_numbers);
    return true;
}

static size_t least_step(const struct numbered *items, size_t count)
{
    size_t step = SIZE_MAX;
    for (size_t item = 1; item < count; item++)
        if (items[item].number > items[item - 1].number)
            step = size_min(step, items[item].number - items[item - 1].number);
    return step;
}

/* The run that counts most evenly; others may be a date or an angle. */
static size_t find_counter(struct numbered *items, size_t count)
{
    size_t best = 0, fewest = SIZE_MAX;
    for (size_t run = 0; fewest > 0 && sort_by_run(items, count, run); run++) {
        const size_t step = least_step(items, count);
        size_t faults = 0;
        for (size_t item = 1; item < count; item++)
            faults += items[item].number - items[item - 1].number != step;
        if (faults < fewest) {
            fewest = faults;
            best = run;
        }
    }
    return best;
}

static bool add_renumbered(struct path_list *files, const struct numbered *like, size_t number,
                           struct error *error)
{
    const int width = (int)strspn(like->digits, DIGITS);
    return path_list_add(files,
                         name_printf("%.*s%0*zu%s", (int)(like->digits - like->path), like->path,
                                     width, number, like->digits + width)
                             .text,
                         error);
}

static bool list_in_steps(const struct numbered *items, size_t count, struct path_list *ordered,
                          struct error *error)
{
    const size_t step = least_step(items, count);
    bool ok = path_list_add(ordered, items[0].path, error);
    for (size_t item = 1; ok && item < count; item++) {
        const struct numbered *before = &items[item - 1], *next = &items[item];
        const size_t rise = next->number - before->number;
        if (rise == 0)
            return BAD_INPUT(error, "%s and %s have the same number; remove or renumber one",
                             before->path, next->path);
        if (rise % step != 0 || rise / step > count || ordered->count > 2 * count)
            return BAD_INPUT(error, "the numbers jump from %s to %s; renumber the files",
                             before->path, next->path);
        for (size_t number = before->number + step; ok && number < next->number; number += step)
            ok = add_renumbered(ordered, before, number, error);
        ok = ok && path_list_add(ordered, next->path, error);
    }
    return ok;
}

/* The hyphen of p-3 only parts the name; that of p_-3 is a sign. */
static bool check_unsigned(const struct numbered *items, size_t count, struct error *error)
{
    for (size_t item = 0; item < count; item++) {
        const char *path = items[item].path, *digits = items[item].digits;
        if (digits > path && digits[-1] == '-' &&
            (digits == path + 1 || file_name_is_mark(digits[-2])))
            return BAD_INPUT(error, "%s has a negative number; renumber the files from 0", path);
    }
    return true;
}

/* A short number before the counter that seldom changes names a scan. An angle changes often, and a
 * date or a time is long. */
static bool check_one_scan(const struct numbered *items, size_t count, struct error *error)
{
    enum { DIGITS_OF_A_DATE = 6, FEWEST_FILES_OF_A_SCAN = 8 };
    size_t scans = 1, second = 0;
    for (size_t item = 1; item < count; item++) {
        const char *before = name_last(items[item - 1].path), *at = name_last(items[item].path);
        while ((before = strpbrk(before, DIGITS)) && (at = strpbrk(at, DIGITS)) &&
               at < items[item].digits) {
            const size_t length = strspn(at, DIGITS);
            if (length < DIGITS_OF_A_DATE && strtoull(at, NULL, 10) != strtoull(before, NULL, 10)) {
                second = scans++ == 1 ? item : second;
                break;
            }
            at += length;
            before += strspn(before, DIGITS);
        }
    }
    return scans == 1 || scans * FEWEST_FILES_OF_A_SCAN > count ||
           BAD_INPUT(error,
                     "%s and %s seem to be of two scans; name one with a pattern in quotes, or "
                     "rename the files",
                     items[second - 1].path, items[second].path);
}

bool file_order_settle(struct path_list *files, struct error *error)
{
    if (files->count < 2)
        return true;
    struct numbered *items = memory_alloc(files->count, sizeof *items, error);
    if (!items)
        return false;
    for (size_t item = 0; item < files->count; item++)
        items[item].path = files->paths[item];
    struct path_list ordered = {0};
    const bool ok = (sort_by_run(items, files->count, find_counter(items, files->count)) ||
                     BAD_INPUT(error, "%s and %s have no numbers to order them by; rename them",
                               files->paths[0], files->paths[1])) &&
                    check_unsigned(items, files->count, error) &&
                    list_in_steps(items, files->count, &ordered, error) &&
                    check_one_scan(items, files->count, error);
    free(items);
    path_list_clear(files);
    *files = ordered;
    return ok;
}
