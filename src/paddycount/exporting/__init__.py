"""A network into ONNX, 8 bits and edge formats."""
