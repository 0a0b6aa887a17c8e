#!/usr/bin/env bash
# The shipped `bn` model:  recipes/shipped/bn.sh DATA OUTPUT      (DATA holds bangla/)
set -euo pipefail
limner train "$1"/bangla/{banglalekha,bornon}-sentences.txt --lang bn --epochs 4 --resume --output "$2/bn"
