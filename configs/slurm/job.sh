#!/usr/bin/env bash
# What submit.sh gives to sbatch: job.sh shard|merge SHARDS FOLDER COMMAND...
set -euo pipefail
part=$1 shards=$2
cd "$3"
shift 3
[ "$part" = shard ] || exec "$@" --merge

# A sweep would take every core of the node, and not only those of its allocation.
jobs=(--jobs "${SLURM_CPUS_ON_NODE:-1}")
for word in "$@"; do
  case $word in -j* | --jobs*) jobs=() ;; esac
done
exec "$@" "${jobs[@]}" --shard "$SLURM_ARRAY_TASK_ID/$shards"
