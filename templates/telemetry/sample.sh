# Samples the host until it is stopped. It runs in its spool's folder, beside the awk programs.
. ./common.sh
. ./amdgpu.sh

# mawk would wait for a full buffer of input.
case $(awk -W version 2>&1 </dev/null) in mawk*) unbuffered='-W interactive' ;; *) unbuffered= ;; esac

spool_with() {
  program=$1 folder=$2
  shift 2
  mkdir -p "$folder"
  awk $unbuffered -v folder="$folder" "$@" -f spool.awk -f "$program"
}

# Starting `sleep` ten times a second would cost more than all the reading. bash can wait by itself.
ticks() {
  if has bash && { [ -p tick ] || mkfifo tick; }; then
    bash -c 'while echo; do read -t 0.1; [ $? -gt 128 ] || exit; done' <>tick
  fi
  while echo; do sleep 0.25 || sleep 1; done
}

# In a container /proc describes the whole machine; where the container has a limit, its own use is what counts.
sample_linux() {
  cores=$(cpu_quota $cgroups)$(cpu_quota $cgroups/cpu) cpu_file= memory_file=
  for file in $cgroups/cpu.stat $cgroups/cpuacct/cpuacct.usage; do
    [ -n "$cores" ] && [ -r "$file" ] && cpu_file=$file
  done
  for group in $cgroups $cgroups/memory; do
    [ -n "$(memory_limit "$group")" ] && [ -r "$group/memory.stat" ] && memory_file=$group/memory.stat
  done
  ticks | spool_with linux.awk host -v interfaces="$(interfaces)" -v cores="$cores" -v cpuFile="$cpu_file" -v memoryFile="$memory_file"
}

sample_macos() {
  while :; do
    echo "iostat $({ iostat -n 0 -c 2 -w 2 || sleep 2; } | tail -n 1)"
    vm_stat
    netstat -ibn
    echo "at $(wall_clock)"
  done | spool_with macos.awk host
}

nvidia_knows() { nvidia-smi --query-gpu="$1" --format=csv,noheader,nounits 2>/dev/null | grep -q '^[0-9]'; }

# One unknown field fails a whole query, and older drivers lack or rename these two.
sample_nvidia() {
  has stdbuf && by_line='stdbuf -oL' || by_line=
  while :; do
    nvidia_knows power.draw.instant && power=power.draw.instant || power=power.draw
    reasons=
    for field in clocks_event_reasons.active clocks_throttle_reasons.active; do
      nvidia_knows $field && reasons=,$field && break
    done
    nvidia-smi -L >listing 2>&1
    TZ=UTC0 $by_line nvidia-smi --format=csv,noheader,nounits -lms 100 2>&1 \
      --query-gpu="timestamp,index,utilization.gpu,memory.used,$power,temperature.gpu,pstate$reasons"
    sleep 10
  done | spool_with nvidia.awk nvidia
}

sample_amd() {
  set -- $(amdgpu_folders /sys/bus/pci/devices)
  if [ $# = 0 ]; then poll_amd_smi; else
    while amdgpu_rows "$@"; do sleep 0.5; done | spool_with amdgpu.awk amdgpu
  fi
}

# amd-smi starts Python for every poll, so the pause follows from how long a poll takes.
poll_amd_smi() {
  mkdir -p amd
  while :; do
    began=$(wall_clock)
    briefly amd-smi metric --usage --power --temperature --mem-usage --json 2>amd/trouble
    ended=$(wall_clock)
    printf '\nat %s\n' "$ended"
    sleep "$(awk "BEGIN { pause = 70 * ($ended - $began); print (pause > 30 ? 30 : int(pause) + 1) }")"
  done | spool_with amd.awk amd
}

if [ -r /proc/uptime ]; then sample_linux & else sample_macos & fi
has nvidia-smi && sample_nvidia &
has amd-smi && sample_amd &
wait
