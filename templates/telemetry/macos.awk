# Spools what linux.awk does, from the output of iostat, vm_stat and netstat, closed by a line "at SECONDS".
$1 == "iostat" && NF >= 4 { busy += $2 + $3; total += $2 + $3 + $4 }
/page size of/ { pageKiB = $8 / 1024 }
/^(Anonymous pages|Pages wired down|Pages occupied by compressor):/ { used += $NF * pageKiB }
/^Pages purgeable:/ { used -= $NF * pageKiB }
$1 ~ /^en[0-9]+$/ && $3 ~ /^<Link/ { received += $(NF - 4); sent += $(NF - 1) }
$1 == "at" {
  spool($2, whole(busy) " " whole(total) " " whole(used) " " whole(received) " " whole(sent))
  used = received = sent = ""
}
