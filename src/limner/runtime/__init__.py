"""Running a network: exporting its graph, ONNX Runtime sessions, devices and threads."""
