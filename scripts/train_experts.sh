#!/usr/bin/env bash
# Trains every expert into runs/expert, in order. The shipped ones are frozen, and stay as they are.
set -euo pipefail
cd "$(dirname "$0")/.."

for name in classic_2p_base classic_{2,3,4}p five_card_3p draw_five_{2,3,4}p; do
    gofish train "train/configs/expert/$name.toml" --out "runs/expert/$name" --resume
done
