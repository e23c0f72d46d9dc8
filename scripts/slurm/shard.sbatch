#!/usr/bin/env bash
#SBATCH --job-name=warpsmith-shard
# Arguments, from submit: WARPSMITH FOLDER WORK SHARDS FUZZ-FLAGS...
set -euo pipefail
warpsmith=$1 folder=$2 work=$3 shards=$4
shard=$work/shard-$SLURM_ARRAY_TASK_ID

# With a copy of what is known, old findings are replayed and not reported as new.
# A requeued job continues in the copy that it has.
if [[ -d $folder && ! -d $shard ]]; then
  cp -a --reflink=auto --no-target-directory -- "$folder" "$shard.partial"
  mv -- "$shard.partial" "$shard"
fi

# At a time limit Slurm signals every process. Stay until warpsmith has written its reports.
trap : TERM
status=0
"$warpsmith" fuzz --out "$shard" --shard "$SLURM_ARRAY_TASK_ID/$shards" \
  --jobs "${SLURM_CPUS_PER_TASK:-1}" "${@:5}" || status=$?
echo "$status" >"$shard.status"
exit "$status"
