#!/usr/bin/env bash
# The shipped `bn` model:  recipes/shipped/bn.sh DATA OUTPUT      (DATA holds bangla/)
set -euo pipefail
common=("$1"/bangla/{banglalekha,bornon}-sentences.txt --settings "$(dirname "$0")/bn.toml" --resume)
limner train "${common[@]}" --lang bn --epochs 2 --output "$2/bn-first"
limner train "${common[@]}" --from "$2/bn-first" --epochs 1 --self-critical 1 --output "$2/bn"
