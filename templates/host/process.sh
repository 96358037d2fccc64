# shellcheck shell=sh
# Supervised processes. Each has a folder:
#   supervisor   a link whose text is "PID BIRTH"; making it is what lets only one supervisor start
#   leader       "PID BIRTH MARK"; MARK is in the environment of everything that the process starts
#   log, log.1   its output
#   clean-up     a script, kept until it has succeeded
#   exit         its exit code
#   stop, gone   it was asked to stop; none of its processes is left

GRACE_SECONDS=3

# "PID PARENT GROUP BIRTH" for one live process, or for all. BIRTH tells a process from a later one with its pid.
process_table() {
  if [ -r /proc/self/stat ]; then
    # A zombie with threads left still holds its ports and its GPU memory.
    # shellcheck disable=SC2086
    cat /proc/${1:-[0-9]*}/stat 2>/dev/null |
      awk '{ pid = $1; sub(/.*\) /, ""); if ($1 != "Z" || $18 > 1) print pid, $2, $3, $20 }'
  else
    if [ $# = 0 ]; then set -- -A; else set -- -p "$1"; fi
    LC_ALL=C TZ=UTC ps "$@" -o pid= -o ppid= -o pgid= -o stat= -o lstart= |
      awk '$4 !~ /^Z/ { print $1, $2, $3, $6 $7 "-" $8 "-" $9 }'
  fi
}

birth_of() {
  row=$(process_table "$1")
  echo "${row##* }"
}

marked_pids() {
  if [ -r /proc/self/stat ]; then
    grep -lsF "SEATRIAL_PROCESS=$1" /proc/[0-9]*/environ | cut -d/ -f3
  else
    ps -AEww -o pid= -o command= | awk -v mark="$1" 'index($0, "SEATRIAL_PROCESS=" mark) { print $1 }'
  fi
}

# Sets known to "PID/BIRTH" of all that is ours: what was known or is marked, and their children and groups.
find_members() {
  known=$(process_table | awk -v known=" $known " -v marked=" $(marked_pids "${mark:-none}" | tr '\n' ' ')" -v group="$group" -v self=$$ '
    { parent[$1] = $2; groupOf[$1] = $3; birth[$1] = $4 }
    END {
      do {
        grew = 0
        for (pid in parent) {
          if (pid in ours) continue
          if (index(known, " " pid "/" birth[pid] " ") || index(marked, " " pid " ") || groupOf[pid] == group ||
              parent[pid] in ours || groupOf[pid] in groups) {
            ours[pid]; grew = 1
            if (groupOf[pid] != groupOf[self]) groups[groupOf[pid]]
            printf "%s/%s ", pid, birth[pid]
          }
        }
      } while (grew)
    }')
}

signal_members() {
  for member in $known; do kill -s "$1" "${member%/*}" 2>/dev/null; done
}

# SECONDS [SIGNAL to repeat]
await_members() {
  limit=$(($(date +%s) + $1))
  while [ -n "$known" ]; do
    [ "$(date +%s)" -le "$limit" ] || return 1
    [ $# = 1 ] || signal_members "$2"
    sleep 0.05
    find_members
  done
}

run_clean_up() {
  [ -s "$1/clean-up" ] || return 0
  (eval "${exports:-}" && exec /bin/sh "$1/clean-up") </dev/null >/dev/null 2>&1 &
  cleaner=$! limit=$(($(date +%s) + 30))
  while [ -n "$(birth_of "$cleaner")" ]; do
    [ "$(date +%s)" -le "$limit" ] || kill -s KILL "$cleaner"
    sleep 0.05
  done
  wait "$cleaner" && rm -f "$1/clean-up"
}

# FOLDER [GROUP]. Only the supervisor may name the group: to anyone later, that number may have been reused.
end_process() {
  group=${2:-none}
  if [ -z "${2:-}" ]; then
    leader=0 born=none mark=none
    [ ! -s "$1/leader" ] || read -r leader born mark <"$1/leader"
  fi
  known=$leader/$born
  find_members
  signal_members TERM
  await_members "$GRACE_SECONDS" || await_members 60 KILL
  run_clean_up "$1"
  [ -z "$known" ] && touch "$1/gone"
}

# Sets supervisor to its pid.
is_supervised() {
  identity=$(readlink "$1/supervisor") || return 1
  supervisor=${identity% *}
  [ "$(birth_of "$supervisor")" = "${identity#* }" ]
}

stop_process() {
  [ -d "$1" ] || return 0
  touch "$1/stop" 2>/dev/null
  if is_supervised "$1"; then
    kill -s TERM "$supervisor"
    kill -s CONT "$supervisor"
    while is_supervised "$1"; do sleep 0.05; done
  fi 2>/dev/null
  if [ -e "$1/gone" ]; then
    run_clean_up "$1" || true
  else
    end_process "$1" || [ ! -d "$1" ] || fail "${1##*/} is still there a minute after SIGKILL."
  fi
}

process_state() {
  if [ ! -L "$1/supervisor" ] || { [ -e "$1/stop" ] && [ -e "$1/gone" ]; }; then
    echo absent
  elif [ ! -s "$1/exit" ] && { is_supervised "$1" || leader_lives "$1"; }; then
    echo running
  else
    echo "exited $(cat "$1/exit" 2>/dev/null)"
  fi
}

leader_lives() {
  [ -s "$1/leader" ] && read -r leader born mark <"$1/leader" && [ "$(birth_of "$leader")" = "$born" ]
}

# FOLDER BYTES
process_log() {
  for part in "$1/log.1" "$1/log"; do
    [ ! -f "$part" ] || tail -c "$2" "$part"
  done | tail -c "$2"
}
