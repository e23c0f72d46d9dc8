#!/usr/bin/env bash
#SBATCH --job-name=warpsmith-merge
# Arguments, from submit: WARPSMITH FOLDER WORK SHARDS
set -euo pipefail
warpsmith=$1 folder=$2 work=$3 shards=$4

parts=()
worst=0
for ((k = 1; k <= shards; k++)); do
  shard=$work/shard-$k
  [[ ! -d $shard/findings ]] || parts+=("$shard")
  case $(cat -- "$shard.status" 2>/dev/null) in
    0) ;;
    1) ((worst)) || worst=1 ;;
    *)
      echo "shard $k did not finish: see $shard.log" >&2
      worst=2
      ;;
  esac
done
((${#parts[@]})) || exit 2

"$warpsmith" merge "${parts[@]}" --out "$folder" --jobs "${SLURM_CPUS_ON_NODE:-1}"

# Each shard is a whole copy of the folder, so keeping them would fill the disk night by night.
[[ -n ${WARPSMITH_KEEP_SHARDS:-} ]] || rm -rf -- "${parts[@]}"
exit "$worst"
