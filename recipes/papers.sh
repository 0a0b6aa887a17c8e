#!/usr/bin/env bash
# The tables of docs/papers.md:  recipes/papers.sh FLICKR8K_FOLDER OUTPUT
set -euo pipefail
data=$(realpath "$1") runs=$2 here=$(dirname "$0")
train() { limner train "$data" --epochs 3 --resume --output "$runs/$1" "${@:2}"; }

for preset in default dual-modal attention-rnn merge-lstm; do
    train $preset --preset $preset
done
train cnn-transformer --preset cnn-transformer --backbone timm/resnet50.a1_in1k
for part in all-inputs words words-objects words-objects-resnet50 no-pointer; do
    train $part --settings "$here/papers/$part.toml"
done

cd "$runs"
compare() { limner compare "${@:3}" --references "$data" --beam-size "$1" --output "$2"; }
for beams in 1 3 5; do
    compare $beams presets-$beams dual-modal cnn-transformer attention-rnn merge-lstm default
done
compare 3 ablation all-inputs words words-objects words-objects-resnet50 no-pointer
