#!/usr/bin/env bash
# Full COCO or Flickr30k in Karpathy's splits. COCO's restval photos count as training photos.
#   recipes/karpathy.sh dataset_coco.json COCO_FOLDER OUTPUT        (it holds train2014/, val2014/)
#   recipes/karpathy.sh dataset_flickr30k.json flickr30k-images OUTPUT
# Further arguments go to `limner train`.
set -euo pipefail
limner train "$1" --images "$2" --lang en --self-critical 2 --output "$3" --resume "${@:4}"
limner evaluate "$1" --images "$2" --model "$3"
