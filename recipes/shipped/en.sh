#!/usr/bin/env bash
# The shipped `en` model:  recipes/shipped/en.sh DATA OUTPUT      (DATA holds flickr8k/ and coco/)
set -euo pipefail
data=("$1/flickr8k" "$1/coco")
limner train "${data[@]}" --epochs 8 --resume --output "$2/en-first"
limner train "${data[@]}" --from "$2/en-first" --epochs 0 --self-critical 2 --resume --output "$2/en"
