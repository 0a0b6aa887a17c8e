"""From records to a model folder."""
