# For each line of input, spools: busy CPU time, all CPU time, KiB of RAM in use, bytes received, bytes sent.
BEGIN {
  for (i = split(interfaces, names, " "); i > 0; i--) counted[names[i]] = 1
}

function firstLine(file,    line) {
  getline line < file
  close(file)
  return line
}

function cpu(seconds,    f, n, busy) {
  if (cpuFile != "") {
    # Version 2 says "usage_usec N"; version 1 gives bare nanoseconds.
    n = split(firstLine(cpuFile), f, " ")
    return n ? whole(n == 2 ? f[2] : f[1] / 1000) " " whole(seconds * 1e6 * cores) : "- -"
  }
  if (split(firstLine("/proc/stat"), f, " ") < 9) return "- -"
  busy = f[2] + f[3] + f[4] + f[7] + f[8] + f[9]
  return whole(busy) " " whole(busy + f[5] + f[6])
}

function ram(    line, f, total, used) {
  if (memoryFile != "") {
    while ((getline line < memoryFile) > 0) {
      if (line ~ /^(anon|total_rss|total_shmem) / || (line ~ /^shmem / && memoryFile !~ /memory\/memory.stat$/)) {
        split(line, f, " ")
        used += f[2] / 1024
      }
    }
    close(memoryFile)
    return whole(used)
  }
  while (used == "" && (getline line < "/proc/meminfo") > 0) {
    split(line, f, " ")
    if (f[1] == "MemTotal:") total = f[2]
    if (f[1] == "MemAvailable:") used = total - f[2]
  }
  close("/proc/meminfo")
  return whole(used)
}

function network(    line, f, received, sent) {
  while ((getline line < "/proc/net/dev") > 0) {
    sub(/:/, " ", line)
    split(line, f, " ")
    if (f[1] in counted) {
      received += f[2]
      sent += f[10]
    }
  }
  close("/proc/net/dev")
  return whole(received) " " whole(sent)
}

{
  split(firstLine("/proc/uptime"), uptime, " ")
  spool(uptime[1], cpu(uptime[1]) " " ram() " " network())
}
