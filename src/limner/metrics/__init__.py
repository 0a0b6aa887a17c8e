"""Caption metrics, without Java, PyTorch or a model. All scores are on a scale of 100."""
