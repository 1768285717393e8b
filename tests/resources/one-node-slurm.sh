# Runs its arguments with a one-node Slurm up. Call it inside `unshare --net`, in a scratch folder.
set -euo pipefail
ip link set lo up
ip address add 127.0.0.2/8 dev lo # without a second address, look-ups fail

mkdir -p slurm/state slurm/spool
export SLURM_CONF=$PWD/slurm/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
StateSaveLocation=$PWD/slurm/state
SlurmdSpoolDir=$PWD/slurm/spool
SlurmctldPidFile=$PWD/slurm/slurmctld.pid
SlurmdPidFile=$PWD/slurm/slurmd.pid
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
CONF

slurmctld -D >slurm/slurmctld.log 2>&1 &
controller=$!
slurmd -D >slurm/slurmd.log 2>&1 &
node=$!
trap 'kill $controller $node; wait' EXIT

for _ in $(seq 60); do
    [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ] && break
    sleep 1
done
timeout 300 "$@"
