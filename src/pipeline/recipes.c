#include "pipeline/recipes.h"

#include "base/memory.h"

#include <stdlib.h>

static const size_t USUAL_ITERATIONS[] = {
    [ALGORITHM_SIRT] = 200, [ALGORITHM_SART] = 5, [ALGORITHM_CGLS] = 30,
    [ALGORITHM_EM] = 50,    [ALGORITHM_TV] = 200, [ALGORITHM_DART] = 50,
};

enum { DART_FIRST_STEPS = 100, DART_INNER_STEPS = 10, FEWEST_PASSES = 3 };
static const double DART_RANDOM_SHARE = 0.1, DART_SMOOTHING = 0.1;

static size_t count_or(size_t given, size_t usual)
{
    return given ? given : usual;
}

static double number_or(struct optional_number number, double usual)
{
    return number.given ? number.value : usual;
}

static struct dart_recipe settle_dart(const struct dart_settings *settings, double voxel)
{
    static const int connectivities[] = {6, 4, 8, 26};
    struct dart_recipe dart = {
        .levels = settings->levels,
        .first_steps = count_or(settings->first_steps, DART_FIRST_STEPS),
        .inner_steps = count_or(settings->inner_steps, DART_INNER_STEPS),
        .around = {connectivities[settings->connectivity], (int)count_or(settings->radius, 1)},
        .threshold = (int)count_or(settings->threshold, 1),
        .random_share = (float)number_or(settings->random_share, DART_RANDOM_SHARE),
        .smoothing = (float)number_or(settings->smoothing, DART_SMOOTHING),
    };
    for (size_t i = 0; i < dart.levels.count; i++)
        dart.levels.values[i] *= (float)voxel;
    return dart;
}

static bool take_order(const struct number_table *table, size_t subsets, size_t *order)
{
    if (table->rows * table->columns != subsets)
        return false;
    bool *taken = calloc(subsets, sizeof *taken), ok = taken;
    for (size_t i = 0; ok && i < subsets; i++) {
        const double number = table->values[i];
        ok = number >= 0 && number < (double)subsets && number == floor(number) &&
             !taken[(size_t)number];
        if (ok)
            taken[order[i] = (size_t)number] = true;
    }
    free(taken);
    return ok;
}

static bool read_order(struct recipe *recipe, struct job *job, const char *path,
                       struct error *error)
{
    struct number_table table = {0};
    recipe->order = job->order = memory_alloc(recipe->subsets, sizeof *job->order, error);
    const bool ok = job->order && number_table_read(path, &table, error) &&
                    (take_order(&table, recipe->subsets, job->order) ||
                     BAD_INPUT(error, "%s must list each of the subsets 0 to %zu once", path,
                               recipe->subsets - 1));
    free(table.values);
    return ok;
}

static bool check(const struct recipe *recipe, size_t views, struct error *error)
{
    if (recipe->subsets > views)
        return BAD_INPUT(error, "--subsets %zu is more than the %zu views", recipe->subsets, views);
    if (recipe->lowest > recipe->highest)
        return BAD_INPUT(error, "--min is above --max");
    if (recipe->relaxation >= 2)
        return BAD_INPUT(error, "--relaxation must be below 2, or the iterations diverge");
    if (recipe->algorithm == ALGORITHM_DART && recipe->dart.levels.count == 0)
        return BAD_INPUT(error,
                         "--algorithm dart needs --levels, the attenuation of each material");
    return true;
}

bool recipes_settle(struct recipe *recipe, struct job *job, struct error *error)
{
    const enum algorithm algorithm = job->settings->algorithm;
    const struct solver_settings *settings = &job->settings->solver;
    const size_t views = job->geometry.view_count;
    const size_t subsets = count_or(settings->subsets, algorithm == ALGORITHM_SART ? views : 1);
    /* A pass over subsets goes about as far as so many plain steps. */
    const size_t usual = algorithm == ALGORITHM_SIRT || algorithm == ALGORITHM_EM
                             ? size_max(USUAL_ITERATIONS[algorithm] / subsets, FEWEST_PASSES)
                             : USUAL_ITERATIONS[algorithm];
    const double voxel = job->grid.voxel;
    *recipe = (struct recipe){
        .algorithm = algorithm,
        .iterations = count_or(settings->iterations, usual),
        .tolerance = number_or(settings->tolerance, 0),
        .relaxation = settings->relaxation > 0 ? (float)settings->relaxation : 1,
        .lowest = (float)(number_or(settings->min, -INFINITY) * voxel),
        .highest = (float)(number_or(settings->max, INFINITY) * voxel),
        .lambda = (float)number_or(settings->lambda, job_noise(job) * sqrt((double)views)),
        .subsets = subsets,
        .shuffles = !settings->order.path && settings->order.word == ORDER_RANDOM,
        .seed = job->settings->seed,
        .dart = settle_dart(&settings->dart, voxel),
    };
    return check(recipe, views, error) &&
           (!settings->order.path || read_order(recipe, job, settings->order.path, error));
}
