#!/bin/sh
# Writes the folder clips/ that asr.yaml reads: sentences spoken by espeak-ng, each beside its text.
set -eu
cd "$(dirname "$0")"
mkdir -p clips
number=0
while read -r sentence; do
  number=$((number + 1))
  echo "$sentence" >"clips/$number.txt"
  espeak-ng -v en-us -s 150 -w "clips/$number.wav" "$sentence"
done <<'SENTENCES'
The ship left the harbor early in the morning.
Please close the window before it starts to rain.
A small red boat was waiting near the bridge.
We measured the speed of the engine on a calm day.
Her brother works at the library on weekends.
Nobody knew where the old road would lead.
The children were playing in the garden after school.
Turn left at the second light and keep going straight.
It takes about an hour to walk to the station.
The captain asked for a cup of strong coffee.
Fresh bread is sold at the market every day.
They decided to paint the kitchen yellow.
SENTENCES
