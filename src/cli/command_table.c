#include "cli/command.h"

const struct command command_table[] = {
    {"recon", command_recon, COMMAND_RECON, OPERANDS_SCAN, true, "SCAN -o VOLUME",
     "Reconstruct a scan"},
    {"info", command_info, COMMAND_INFO, OPERANDS_SCAN, false, "SCAN",
     "Show what a scan holds, and what recon would do"},
    {"try", command_try, COMMAND_TRY, OPERANDS_SCAN, true, "SCAN -o STACK",
     "Reconstruct one slice for a range of centres, or of another option"},
    {"project", command_project, COMMAND_PROJECT, OPERANDS_SCAN, true, "VOLUME -o SCAN",
     "Compute a volume's line integrals"},
    {"backproject", command_backproject, COMMAND_BACKPROJECT, OPERANDS_SCAN, true, "SCAN -o VOLUME",
     "Apply the transpose of project"},
    {"bench", command_bench, COMMAND_BENCH, OPERANDS_ANY, false, "[CASE...]",
     "Measure the speed and the error of the kernels"},
    {"simulate", command_simulate, COMMAND_SIMULATE, OPERANDS_NONE, true, "-o SCAN",
     "Make the scan of an analytic phantom"},
    {"hologram", command_hologram, COMMAND_HOLOGRAM, OPERANDS_SCAN, true, "CLOUD -o OUT",
     "Compute the hologram of a PLY point cloud"},
    {0},
};
