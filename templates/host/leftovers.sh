# shellcheck shell=sh disable=SC2034,SC2154
# What this user's campaigns left behind.

# NAME. Prints "live", "lapsed" or "none".
lease_state() {
  find_folders
  found=none
  for held in "$leases"/held.*."$1"; do
    case ${held##*/} in held.origin-*) continue ;; esac
    if is_live "$held"; then found=live && break; elif [ -d "$held" ]; then found=lapsed; fi
  done
  echo "$found"
}

# One "KIND NAME [PART]" a line.
list_leftovers() {
  find_folders
  is_mine "$work" || return 0
  for dir in "$work"/seatrial-*; do
    if ! is_mine "$dir" || [ "$(lease_state "${dir##*/}")" = live ]; then continue; fi
    for process in "$dir"/processes/*; do
      if has_members "$process"; then echo "process ${dir##*/} ${process##*/}"; fi
      if [ -s "$process/clean-up" ]; then echo "container ${dir##*/} ${process##*/}"; fi
    done
    echo "folder ${dir##*/}"
  done
  for held in "$leases"/held.*; do
    if ! is_mine "$held" || is_live "$held"; then continue; fi
    scope=${held##*/held.} && scope=${scope%.*}
    case $scope in origin-*) ;; *) [ ! -d "$work/${held##*.}" ] || continue ;; esac
    echo "lease ${held##*.} $scope"
  done
}

has_members() {
  [ -s "$1/leader" ] && [ ! -e "$1/gone" ] && read -r leader born mark <"$1/leader" || return 1
  known=$leader/$born group=none
  find_members
  [ -n "$known" ]
}

# KIND NAME PART. The lease is read again, since a campaign may have come back.
remove_leftover() {
  find_folders
  if [ "$1" = lease ]; then
    is_live "$leases/held.$3.$2" || evict "$leases/held.$3.$2"
  elif ! is_mine "$work" || [ "$(lease_state "$2")" = live ]; then
    return 0
  elif [ "$1" = folder ]; then
    for held in "$leases"/held.*."$2"; do
      is_live "$held" || evict "$held" || exit 1
    done
    clear_folder "$work/$2"
  else
    stop_process "$work/$2/processes/$3"
    [ ! -s "$work/$2/processes/$3/clean-up" ] || fail "Its clean-up failed: $(cat "$work/$2/processes/$3/clean-up")"
  fi
}

# LEASE. Notes when a rental's deadline was last moved.
note_renewal() {
  is_mine "$1" && date +%s >"$1/renewed"
}

seconds_since_renewal() {
  echo "$(($(date +%s) - $(cat "$1/renewed" 2>/dev/null || echo 0) + 0))"
}
