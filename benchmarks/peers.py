"""The peers, each as a command like `limner caption`: a folder in, JSON Lines on stdout.

python benchmarks/peers.py vit-gpt2|vit-gpt2-greedy|smolvlm FOLDER [--batch-size N]
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image

Peer = Callable[[list[Image.Image]], list[str]]
VIT, GPT2 = "google/vit-base-patch16-224", "distilbert/distilgpt2"
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def vit_gpt2(beams: int, device: str) -> Peer:
    """For timing only: its cross-attention is untrained, so it is made to write 13 tokens."""
    from transformers import (
        AutoImageProcessor,
        AutoTokenizer,
        GPT2LMHeadModel,
        VisionEncoderDecoderModel,
        ViTModel,
    )

    decoder = GPT2LMHeadModel.from_pretrained(GPT2, add_cross_attention=True)
    model = VisionEncoderDecoderModel(encoder=ViTModel.from_pretrained(VIT), decoder=decoder)
    model.to(device).eval()
    processor, tokenizer = (
        AutoImageProcessor.from_pretrained(VIT),
        AutoTokenizer.from_pretrained(GPT2),
    )

    def caption(images: list[Image.Image]) -> list[str]:
        tokens = model.generate(
            processor(images, return_tensors="pt").pixel_values.to(device),
            num_beams=beams,
            min_new_tokens=13,
            max_new_tokens=13,
            decoder_start_token_id=tokenizer.bos_token_id,
            pad_token_id=tokenizer.eos_token_id,
        )
        return tokenizer.batch_decode(tokens, skip_special_tokens=True)

    return caption


def smolvlm(device: str) -> Peer:
    """At its fastest: greedy, one tile a photo, and bfloat16 where the hardware has it."""
    from transformers import AutoModelForImageTextToText, AutoProcessor

    fast = device != "cpu" or torch.cpu._is_avx512_bf16_supported()
    dtype = torch.bfloat16 if fast else torch.float32
    model = AutoModelForImageTextToText.from_pretrained(SMOLVLM, dtype=dtype).to(device).eval()
    # Without `size`, each photo is first enlarged to 2,048 pixels and then shrunk to its tile.
    processor = AutoProcessor.from_pretrained(
        SMOLVLM, do_image_splitting=False, size={"longest_edge": 512}
    )
    request = [
        {"type": "image"},
        {"type": "text", "text": "Write a short caption for this image."},
    ]
    prompt = processor.apply_chat_template(
        [{"role": "user", "content": request}], add_generation_prompt=True
    )

    def caption(images: list[Image.Image]) -> list[str]:
        inputs = processor(
            text=[prompt] * len(images), images=[[image] for image in images], return_tensors="pt"
        ).to(device, dtype)
        tokens = model.generate(**inputs, do_sample=False, max_new_tokens=30)
        return processor.batch_decode(
            tokens[:, inputs.input_ids.shape[1] :], skip_special_tokens=True
        )

    return caption


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["vit-gpt2", "vit-gpt2-greedy", "smolvlm"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    beams = 1 if args.peer.endswith("greedy") else 3
    caption = smolvlm(args.device) if args.peer == "smolvlm" else vit_gpt2(beams, args.device)
    paths = sorted(args.folder.iterdir())
    for start in range(0, len(paths), args.batch_size):
        batch = paths[start : start + args.batch_size]
        with torch.inference_mode():
            texts = caption([Image.open(path).convert("RGB") for path in batch])
        for path, text in zip(batch, texts, strict=True):
            print(json.dumps({"file_name": path.name, "text": text.strip()}), flush=True)


if __name__ == "__main__":
    main()
