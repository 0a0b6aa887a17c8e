#!/usr/bin/env bash
# The shipped `en` model:  recipes/shipped/en.sh DATA OUTPUT      (DATA holds flickr8k/ and coco/)
set -euo pipefail
data=$1 runs=$2 here=$(dirname "$0")
stage() { limner train "${@:2}" --settings "$here/$1.toml" --resume --output "$runs/$1"; }

stage en-first "$data"/{flickr8k,coco}
stage en-second "$data"/{flickr8k,coco} --from "$runs/en-first"
stage en "$data/flickr8k" --from "$runs/en-second"
