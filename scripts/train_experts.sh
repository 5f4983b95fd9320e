#!/usr/bin/env bash
# Trains every expert into runs/expert, in order, and copies the shipped ones into the package.
set -euo pipefail
cd "$(dirname "$0")/.."

shipped=(classic_{2,3,4}p five_card_3p draw_five_{2,3,4}p)
for name in classic_2p_base "${shipped[@]}" small_3x3 small_3x4; do
    gofish train "train/configs/expert/$name.toml" --out "runs/expert/$name" --resume
done
for name in "${shipped[@]}"; do
    cp "runs/expert/$name/policy.onnx" "agents/gofish_agents/neural/experts/$name.onnx"
done
