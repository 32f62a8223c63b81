#include "comm/launch.h"

#include <mpi.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef OPEN_MPI
#define SLURM_PLUGIN "pmix"
#else
#define SLURM_PLUGIN "pmi2"
#endif

/* The variables of Open MPI's mpirun, of the launchers that speak PMI, and of srun. One launcher
 * may run within a later one, so the first that is set counts. */
static const char *const RANKS[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID", NULL};
static const char *const SIZES[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                    NULL};

static const char *first_set(const char *const *variables)
{
    while (*variables && !getenv(*variables))
        variables++;
    return *variables;
}

static size_t number_in(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    return text ? strtoul(text, NULL, 10) : 0;
}

size_t launch_rank(void)
{
    return number_in(first_set(RANKS));
}

static bool has_company(void)
{
    /* A user declares srun's tasks separate jobs by unsetting their number. */
    const bool separate = getenv("SLURM_STEP_NODELIST") && !getenv("SLURM_STEP_NUM_TASKS");
    return !separate && number_in(first_set(SIZES)) > 1;
}

#ifdef OPEN_MPI
/* Up to version 4, Open MPI can be built with Slurm's PMI, as the components s1 and s2. A child
 * asks, because asking makes the library read its variables once and for all. */
static bool speaks_slurms_pmi(void)
{
    const pid_t child = fork();
    if (child == 0) {
        int threads, index;
        MPI_T_init_thread(MPI_THREAD_SINGLE, &threads);
        _exit(MPI_T_cvar_get_index("pmix_s1_priority", &index) != MPI_SUCCESS &&
              MPI_T_cvar_get_index("pmix_s2_priority", &index) != MPI_SUCCESS);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool may_find_others(void)
{
    return getenv("PMIX_RANK") ||
           (has_company() && (!getenv("SLURM_STEP_ID") || speaks_slurms_pmi()));
}
#endif

void launch_prepare(void)
{
    /* hwloc would load every OpenCL driver to list it, and with some LLVM, which takes SIGUSR1. */
    setenv("HWLOC_COMPONENTS", "-opencl", 0);
#ifdef OPEN_MPI
    /* Of Open MPI 4's other keepers of shared file pointers, one crashes on a path of some 245
     * bytes, and one uses a folder that lone processes remove from under each other. */
    setenv("OMPI_MCA_sharedfp", "individual", 0);
    if (may_find_others())
        return;
    /* In a step without PMIx, such as srun's shell, Open MPI 4 would look for it and abort. */
    unsetenv("SLURM_STEP_ID");
    /* A lone process needs no daemon and no network, which take 0.3 s to start. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
    /* Lone processes would share one such folder, and remove it from under each other. */
    setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
#endif
}

bool launch_check(size_t ranks, struct error *error)
{
    if (ranks > 1 || !has_company())
        return true;
    const char *size = first_set(SIZES);
    return BAD_INPUT(error,
                     "%zu tasks were started, but MPI does not join them, and each would do the "
                     "whole job alone; give srun --mpi=" SLURM_PLUGIN ", or use the mpirun of the "
                     "MPI that raysum was built with. If they are meant to be separate jobs, "
                     "unset %s",
                     number_in(size), size);
}
