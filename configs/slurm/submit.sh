#!/usr/bin/env bash
# Submits a sweep to Slurm: an array of shards, and a job that merges them once all have ended.
set -euo pipefail

refuse() {
  echo "submit.sh: $*" >&2
  exit 2
}

if [ $# -lt 3 ] || [[ $1 == -* || $2 == -* ]]; then
  cat >&2 <<'USAGE'
usage: submit.sh EXPERIMENT DIR SHARDS[%AT_ONCE] [SBATCH_FLAG...] [-- SWEEP_FLAG...]

Runs `wavesmith sweep EXPERIMENT -o DIR` as SHARDS jobs, and then merges them. Every node must see
these paths and the program, which is $WAVESMITH or else wavesmith on the PATH. Logs go to DIR/logs.
USAGE
  exit 2
fi
experiment=$1 folder=$2 array=$3
shift 3
[[ $array =~ ^([1-9][0-9]*)(%[1-9][0-9]*)?$ ]] || refuse "SHARDS is a number such as 16 or 16%4, not '$array'"
shards=${BASH_REMATCH[1]}
[ -f "$experiment" ] || refuse "there is no experiment file $experiment"
program=$(type -P "${WAVESMITH:-wavesmith}") ||
  refuse "cannot find ${WAVESMITH:-wavesmith}; put wavesmith on the PATH, or its path in WAVESMITH"
command -v sbatch >/dev/null || refuse "cannot find sbatch; run this where you submit jobs"

sbatch_flags=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  case $1 in -a* | --array*) refuse "$1: the array comes from SHARDS" ;; esac
  sbatch_flags+=("$1")
  shift
done
[ $# -eq 0 ] || shift
sweep=("$(realpath -s "$program")" sweep "$experiment" -o "$folder" "$@")

mkdir -p "$folder/logs"
logs=$(realpath "$folder/logs")
job=$(dirname "$(realpath "$0")")/job.sh

# Prints the job's id. Slurm reads % in a log's path as a pattern.
submit() {
  local part=$1 log=$2 answer
  shift 2
  answer=$(sbatch --parsable --job-name "wavesmith-$part" --output "${logs//%/%%}/$log" \
    --open-mode=append "${sbatch_flags[@]}" "$@" "$job" "$part" "$shards" "$PWD" "${sweep[@]}") || return
  echo "${answer%%;*}"
}

array_id=$(submit shard shard-%a.log --array "1-$array")
# A shard with a wrong or crashed variant exits with 1 or 3, though its work is done. So the merge
# runs however the shards end, and finds out by itself which are missing.
merge_id=$(submit merge merge.log --dependency "afterany:$array_id") || {
  scancel "$array_id"
  refuse "sbatch refused the merge, so the shards are cancelled"
}
echo "Job $array_id runs $shards shards. Job $merge_id then merges them, and logs to $logs/merge.log"
