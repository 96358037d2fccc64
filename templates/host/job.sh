# shellcheck shell=sh disable=SC2154
# The Slurm job that holds an allocation.

# NAME SECONDS OWNER EPOCH CAMPAIGN. Starts supervisors on request, and ends when the lease does.
hold_job() {
  asked=''
  trap 'asked=1' TERM
  take "job-$SLURM_JOB_ID" "$1-j$SLURM_JOB_ID" "$2" "$3" "$4" "$5" >/dev/null
  mkfifo -m 600 "$work/$name/requests" || exit 1
  while read -r request; do
    spawn_supervisor <"$request" &
  done <>"$work/$name/requests" &
  reader=$!
  while [ -z "$asked" ] && is_live "$mine"; do
    sleep 1 &
    wait $!
  done
  kill "$reader"
  evict "$mine"
  exit 0
}

# JOB NAME SECONDS. Prints "held", the lease and the folder, or else "lost".
join_job() {
  find_folders
  mine=$leases/held.job-$1.$2 limit=$(($(date +%s) + 10))
  until [ -p "$work/$2/requests" ] && [ -d "$mine" ] || [ "$(date +%s)" -gt "$limit" ]; do sleep 0.05; done
  renew "$mine" "$3"
  printf '%s\n%s\n' "$mine" "$work/$2"
}
