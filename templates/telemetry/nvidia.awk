# Spools nvidia-smi's rows by their own timestamps, which are in UTC, so that late output is still placed rightly.
function epochSeconds(stamp,    f, year, month, days) {
  split(stamp, f, "[/ :]")
  year = f[1] - (f[2] + 0 <= 2)
  month = (f[2] + 9) % 12
  days = 365 * year + int(year / 4) - int(year / 100) + int(year / 400) + int((153 * month + 2) / 5) + f[3] - 719469
  return days * 86400 + f[4] * 3600 + f[5] * 60 + f[6]
}

/^[0-9]+\/[0-9]+\/[0-9]+ [0-9:.]+, / {
  comma = index($0, ",")
  spool(epochSeconds(substr($0, 1, comma - 1)), substr($0, comma + 2))
  next
}

NF && !complained++ {
  print > (folder "/trouble")
  close(folder "/trouble")
}
