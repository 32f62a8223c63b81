#!/bin/bash
# Usage: sbatch --array=1-N [SLURM_OPTION...] array.sbatch LIST FOLDER [OPTION...]
# Reconstructs the scans that LIST names, one a line, each on one GPU. The scan NAME.nx of line 7
# becomes FOLDER/0007-NAME.h5, so that scans of the same name stay apart.
# Give cores and memory to sbatch in your site's way: a line for them here would clash with it.
#SBATCH --job-name=raysum
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

readonly USAGE="usage: sbatch --array=1-N array.sbatch LIST FOLDER [OPTION...]"
line=${SLURM_ARRAY_TASK_ID:?$USAGE} list=${1:?$USAGE} folder=${2:?$USAGE}

# An editor may have left a byte-order mark, and carriage returns.
mapfile -t scans <"$list"
if ((line < 1 || line > ${#scans[@]})); then
    echo "$list has the lines 1 to ${#scans[@]}, and no line $line" >&2
    exit 2
fi
scan=${scans[line - 1]#$'\xef\xbb\xbf'}
scan=${scan%$'\r'}
[[ $scan == *[![:space:]]* ]] || exit 0

name=$(basename -- "$scan")
printf -v volume '%s/%04d-%s.h5' "$folder" "$line" "${name%.*}"
mkdir -p -- "$folder"
exec raysum-srun recon --resume --output="$volume" "${@:3}" -- "$scan"
