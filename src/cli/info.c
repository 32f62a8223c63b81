#include "cli/command.h"
#include "cli/describe.h"
#include "cli/report.h"
#include "pipeline/accounts.h"

bool command_info(const struct invocation *invocation, struct error *error)
{
    const struct machine_settings *machine = &invocation->settings.machine;
    if (machine->node_ranks && !machine->ranks)
        return BAD_INPUT(error, "--ranks-per-node needs --ranks");
    struct run run;
    struct traffic_summary traffic;
    bool ok = run_open(&run, invocation->comm, TASK_RECONSTRUCT, &invocation->settings, error);
    if (ok)
        describe_scan(report_result, &run.job);
    ok = ok && (machine->ranks ? run_imagine(&run, error) : run_prepare(&run, false, error)) &&
         comm_agree(run.comm, accounts_foresee(&traffic, &run.job, &run.plan, &run.machine, error),
                    error);
    if (ok) {
        describe_run(report_result, &run);
        describe_traffic(report_result, &traffic, run.machine.ranks);
    }
    run_close(&run);
    return ok;
}
