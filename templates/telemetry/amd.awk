# Spools each poll of amd-smi, closed by a line "at SECONDS", as one line of JSON without any banner before it.
$1 == "at" {
  if (json != "") spool($2, "all " json)
  json = ""
  next
}

json != "" || /^[[{][^A-Za-z]*($|")/ {
  gsub(/[ \t\r]/, "")
  json = json $0
}
