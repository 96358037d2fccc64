# Appends a reading, taken at `seconds`, to the file of its minute under `folder`.
# The files form a ring of one day: `>` empties yesterday's file when it opens it.
function spool(seconds, reading,    file) {
  file = folder "/" (int(seconds / 60) % 1440)
  if (file != spoolFile) {
    if (spoolFile != "") {
      close(spoolFile)
      printf "" > file
      close(file)
    }
    spoolFile = file
  }
  printf "%.3f %s\n", seconds, reading >> file
  fflush(file)
}

# `%d` stops at 32 bits in some awks.
function whole(number) {
  return number == "" ? "-" : sprintf("%.0f", number)
}
