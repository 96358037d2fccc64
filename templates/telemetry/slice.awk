# Prints the readings in `folder` between the seconds `from` and `until`, opening only those minutes' files.
# With a `step`, it prints one reading a step for each GPU.
BEGIN {
  last = int(until / 60)
  first = int(from / 60)
  if (first < last - 1439) first = last - 1439
  for (minute = first < 0 ? 0 : first; minute <= last; minute++) {
    file = folder "/" (minute % 1440)
    while ((getline < file) > 0) {
      if ($1 < from + 0 || $1 > until + 0) continue
      if (step > 0) {
        device = folder == "host" ? "" : $2
        slot = int(($1 - from) / step) + 1
        if (seen[device] == slot) continue
        seen[device] = slot
      }
      print
    }
    close(file)
  }
}
