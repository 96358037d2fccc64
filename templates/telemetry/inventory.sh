# Prints what the host is made of, in sections. $1 is a folder on the disk to report.
echo '@hostname'; uname -n
echo '@kernel'; uname -srm
echo '@disk'; df -Pk "$1" | sed 1d

if [ "$(uname -s)" = Darwin ]; then
  echo '@system'; echo "macOS $(sw_vers -productVersion)"
  echo '@cpu'; sysctl -n machdep.cpu.brand_string
  echo '@cores'; sysctl -n hw.logicalcpu
  echo '@ram'; sysctl -n hw.memsize
  echo '@nics'
  for name in $(ifconfig -lu); do
    case $name in en*) ifconfig "$name" | grep -q 'status: active' && echo "$name" ;; esac
  done
  exit 0
fi

# Runs $1 on this process's cgroup of controller $2 and on each above it, since any of them may hold the limit.
each_cgroup() {
  root=$cgroups pattern='0:'
  [ -d "$cgroups/$2" ] && root=$cgroups/$2 pattern="[0-9]*:\([^:]*,\)*$2\(,[^:]*\)*"
  path=$(sed -n "s/^$pattern://p" /proc/self/cgroup)
  while [ -n "${path#/}" ]; do
    "$1" "$root$path"
    path=${path%/*}
  done
  "$1" "$root"
}

echo '@system'; sed -n 's/^PRETTY_NAME="*\([^"]*\).*/\1/p' /etc/os-release
echo '@cpu'; { cat /proc/cpuinfo; lscpu; } | sed -n 's/^[Mm]odel name[[:space:]]*: *//p' | sed 1q
# nproc knows the affinity mask, but obeys OpenMP's variables too.
echo '@cores'; (unset OMP_NUM_THREADS OMP_THREAD_LIMIT; nproc || getconf _NPROCESSORS_ONLN); each_cgroup cpu_quota cpu
echo '@ram'; awk '/^MemTotal:/ { printf "%.0f\n", $2 * 1024 }' /proc/meminfo; each_cgroup memory_limit memory
echo '@nics'
for name in $(interfaces); do
  [ "$(cat "/sys/class/net/$name/operstate")" = down ] || echo "$name $(cat "/sys/class/net/$name/speed")"
done
