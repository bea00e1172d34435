"""Small encoder models on ONNX Runtime: rerank, read, entail and embed."""
