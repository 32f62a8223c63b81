#include "pipeline/bench.h"
#include "cli/command.h"
#include "cli/describe.h"
#include "cli/report.h"
#include "pipeline/bench_corrections.h"
#include "pipeline/bench_hologram.h"
#include "pipeline/bench_sums.h"

#include <stdio.h>
#include <string.h>

/* The projectors' cases are numbered first, then the corrections', then the holograms' and the
 * sums'. */
static size_t first_correction(void)
{
    size_t index = 0;
    while (bench_cases[index].name)
        index++;
    return index;
}

static size_t first_hologram(void)
{
    size_t index = 0;
    while (bench_correction_name(index))
        index++;
    return first_correction() + index;
}

static size_t first_sum(void)
{
    size_t index = 0;
    while (bench_hologram_name(index))
        index++;
    return first_hologram() + index;
}

const char *command_bench_case(size_t index)
{
    if (index >= first_sum())
        return bench_sum_name(index - first_sum());
    if (index >= first_hologram())
        return bench_hologram_name(index - first_hologram());
    const size_t first = first_correction();
    return index < first ? bench_cases[index].name : bench_correction_name(index - first);
}

static bool find_case(const char *name, size_t *index, struct error *error)
{
    char names[768] = "";
    for (*index = 0; command_bench_case(*index); ++*index) {
        if (strcmp(command_bench_case(*index), name) == 0)
            return true;
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, " %s", command_bench_case(*index));
    }
    return BAD_INPUT(error, "unknown case \"%.80s\"; the cases are:%s", name, names);
}

static bool run_case(const struct comm *comm, const struct machine *machine, size_t index,
                     struct error *error)
{
    const size_t first = first_correction();
    struct bench_result result = {0};
    if (index >= first_sum()) {
        if (!bench_sum_run(comm, machine, index - first_sum(), &result, error))
            return false;
        report_result("%s %.3g GB/s %.1e", command_bench_case(index), result.rate, result.error);
        return true;
    }
    if (index >= first_hologram()) {
        if (!bench_hologram_run(comm, machine, index - first_hologram(), &result, error))
            return false;
        report_result("%s %.4g Gterm/s %.1e", command_bench_case(index), result.rate, result.error);
        return true;
    }
    if (!(index < first ? bench_run(comm, machine, &bench_cases[index], &result, error)
                        : bench_correction_run(comm, machine, index - first, &result, error)))
        return false;
    if (index < first) {
        report_line("kernel:  %s", result.kernel);
        report_result("%s %.1f GU/s %.1e", command_bench_case(index), result.rate, result.error);
    } else {
        report_result("%s %.3g Gpixel/s %.1e", command_bench_case(index), result.rate,
                      result.error);
    }
    return true;
}

bool command_bench(const struct invocation *invocation, struct error *error)
{
    const size_t named = invocation->operand_count;
    for (size_t i = 0, index; i < named; i++)
        if (!find_case(invocation->operands[i], &index, error))
            return false;

    struct machine machine;
    bool ok = machine_open(&machine, invocation->comm, &invocation->settings.machine, error);
    if (ok)
        describe_machine(report_line, &machine);
    for (size_t i = 0; ok && i < (named ? named : first_sum()); i++) {
        size_t index = i;
        ok = (!named || find_case(invocation->operands[i], &index, error)) &&
             run_case(invocation->comm, &machine, index, error);
    }
    machine_close(&machine);
    return ok;
}
