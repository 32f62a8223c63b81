#!/bin/bash
# Usage: sbatch [--nodes=N SLURM_OPTION...] many-nodes.sbatch SCAN -o VOLUME [OPTION...]
# Reconstructs a scan on several whole nodes, which must all see SCAN and the folder of VOLUME.
# Give cores and memory to sbatch in your site's way: a line for them here would clash with it.
#SBATCH --job-name=raysum
#SBATCH --nodes=8
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --time=04:00:00
#SBATCH --exclusive
#SBATCH --signal=B:USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append

exec raysum-srun recon --resume "$@"
