# shellcheck shell=sh

# One TCP port a line, in hexadecimal with 0x or in decimal.
listening_ports() {
  if [ -r /proc/net/tcp ]; then
    cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | awk '$4 == "0A" { sub(/.*:/, "0x", $2); print $2 }'
  else
    netstat -an | awk '$NF == "LISTEN" { sub(/.*[.:]/, "", $4); print $4 }'
  fi
}
