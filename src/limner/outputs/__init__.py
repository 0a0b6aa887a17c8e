"""Tables, sidecars, reports and pictures."""
