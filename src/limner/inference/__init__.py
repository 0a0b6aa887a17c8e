"""Search, the engines and the Captioner."""
