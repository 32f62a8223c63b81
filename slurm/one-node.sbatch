#!/bin/bash
# Usage: sbatch [SLURM_OPTION...] one-node.sbatch SCAN -o VOLUME [OPTION...]
# Reconstructs a scan on the GPUs of one node, with a rank for each, over as many turns as it takes.
# Give cores and memory to sbatch in your site's way: a line for them here would clash with it.
#SBATCH --job-name=raysum
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

exec raysum-srun recon --resume "$@"
