"""The `peers` section: races our runtime against ExecuTorch and ONNX Runtime."""
