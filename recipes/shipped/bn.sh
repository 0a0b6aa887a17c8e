#!/usr/bin/env bash
# The shipped `bn` model:  recipes/shipped/bn.sh DATA OUTPUT      (DATA holds bangla/)
# Both files teach the language; BanglaLekha's alone then sets the style.
set -euo pipefail
common=(--settings "$(dirname "$0")/bn.toml" --epochs 2 --resume)
limner train "$1"/bangla/{banglalekha,bornon}-sentences.txt --lang bn "${common[@]}" --output "$2/bn-first"
limner train "$1/bangla/banglalekha-sentences.txt" --from "$2/bn-first" --self-critical 2 "${common[@]}" --output "$2/bn"
