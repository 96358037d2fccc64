# Reads AMD GPUs from the driver's own files, which costs a small part of what starting amd-smi does.

# The folder under $1 of each GPU, in amd-smi's order. Nothing, if one of them has no readings there.
amdgpu_folders() {
  folders=
  for address in $(briefly amd-smi list --json | grep -o '"bdf": *"[^"]*"' | cut -d '"' -f 4); do
    [ -r "$1/$address/gpu_busy_percent" ] || return 0
    folders="$folders $1/$address"
  done
  echo $folders
}

# Adds to the row what the first readable of these files holds.
add_cell() {
  for file; do
    read -r cell 2>/dev/null <"$file" && row="$row $cell" && return
  done
  row="$row -"
}

# Prints for each folder: the time, the index, percent busy, bytes in use, microwatts, thousandths of a degree.
amdgpu_rows() {
  read -r now _ </proc/uptime
  index=0
  for gpu; do
    row="$now $index"
    add_cell "$gpu/gpu_busy_percent"
    add_cell "$gpu/mem_info_vram_used"
    add_cell "$gpu"/hwmon/*/power1_input "$gpu"/hwmon/*/power1_average
    add_cell "$gpu"/hwmon/*/temp1_input "$gpu"/hwmon/*/temp2_input
    echo "$row"
    index=$((index + 1))
  done
}
