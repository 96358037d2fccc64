# Prints a window of the spool in folder $1, in sections: $2 to $3 by the host clock, $4 to $5 by the wall clock.
# $6 is the step in seconds, and $7 the file of the programs that were on the GPUs before any launch.
cd "$1" || exit 0
echo '@visible'; visible_gpus
echo '@listing'; cat listing
for source in host nvidia amdgpu amd; do
  [ -d $source ] || continue
  case $source in host | amdgpu) from=$2 until=$3 ;; *) from=$4 until=$5 ;; esac
  echo "@$source"; awk -v folder=$source -v from="$from" -v until="$until" -v step="$6" -f slice.awk
  echo; echo "@$source-trouble"; tail -n 1 $source/trouble; echo
done
if [ -s "$7" ]; then
  echo '@others'; gpu_programs | grep -Fxf "$7"
fi
