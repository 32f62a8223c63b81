#!/bin/bash
# Usage: sbatch [--nodes=N SLURM_OPTION...] self-test.sbatch [BENCH_OPTION...]
# Checks and times the projectors on every GPU, and each way to sum between them. Submit it for one
# node and for two. It fails if anything is wrong, or if not even MPI can sum.
# Give cores and memory to sbatch in your site's way: a line for them here would clash with it.
#SBATCH --job-name=raysum-test
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --time=00:15:00
set -uo pipefail

readonly REFUSED=2
failed=0

raysum-srun bench "$@" parallel-fbp cone-fdk sum-mpi || failed=1
for case in sum-peer sum-nccl; do
    raysum-srun bench "$@" "$case"
    case $? in
    0) ;;
    "$REFUSED") echo "$case is not available here" ;;
    *) failed=1 ;;
    esac
done

((failed)) && echo "The self-test failed." || echo "The self-test passed."
exit "$failed"
