#!/usr/bin/env bash
# Runs a suite as a Slurm job array, and merges the shards in a job that waits for all of them.
#
#     slurm.sh SUITE SHARDS [OPTIONS FOR `torchgate run`...]
#
# Start it in a folder that every node sees, with torchgate on PATH and the checkout in PYTORCH_DIR.
# Each shard takes a whole node, or with CPUS=16 that many of its cores. Ask for other resources
# through sbatch's own variables, such as SBATCH_PARTITION and SBATCH_GRES=gpu:8. Only the shards
# get those resources. If their partition is for GPU jobs only, set VERDICT_PARTITION to another.
#
# The shards share the compile store under TORCHGATE_CACHE. It holds code that will run, so test
# pull requests as another user, who cannot write to the nightly's.
#
# To finish shards 3 and 5 of an earlier array, put TASKS=3,5 RESULTS=results-1234 before it.
set -euo pipefail
suite=$1 shards=$2
shift 2
cores=--exclusive
[[ -z ${CPUS:-} ]] || cores=--cpus-per-task=$CPUS

# Each array gets a folder of its own, in which --resume lets a requeued shard go on.
# The count is passed along, because an array of some of the tasks does not know it.
array=$(sbatch --parsable --array="${TASKS:-1-$shards}" "$cores" --job-name="$suite" --requeue /dev/stdin "$shards" "$suite" "$@" <<'JOB'
#!/usr/bin/env bash
set -euo pipefail
# Some tests build inside the checkout, so each shard gets a copy of test/, and links to the rest.
if [[ -d ${PYTORCH_DIR:-} ]]; then
    shared=$(realpath "$PYTORCH_DIR")
    export PYTORCH_DIR=$PWD/checkouts-$SLURM_ARRAY_JOB_ID/$SLURM_ARRAY_TASK_ID
    rm -rf "$PYTORCH_DIR"
    mkdir -p "$PYTORCH_DIR"
    ln -s "$shared"/* "$shared/.git" "$PYTORCH_DIR"
    rm "$PYTORCH_DIR/test"
    cp -RpH "$shared/test" "$PYTORCH_DIR"
fi
exec torchgate run "${@:2}" --shard "$SLURM_ARRAY_TASK_ID/$1" --resume --out "${RESULTS:-results-$SLURM_ARRAY_JOB_ID}"
JOB
)
array=${array%%;*}
results=$(printf %q "${RESULTS:-results-$array}")

# The merge needs no GPU, so of sbatch's variables it keeps only those that say where it may run.
for name in "${!SBATCH_@}"; do
    [[ $name =~ ^SBATCH_(ACCOUNT|CLUSTERS|PARTITION|QOS)$ ]] || unset "$name"
done
[[ -z ${VERDICT_PARTITION:-} ]] || export SBATCH_PARTITION=$VERDICT_PARTITION

# afterany, since a shard that fails or dies must be reported too. The verdict is our exit status.
sbatch --wait --dependency="afterany:$array" --job-name="$suite-verdict" --output="verdict-$array.txt" \
    --wrap="rm -rf checkouts-$array; torchgate report $results --out $results --html $results/report.html"
