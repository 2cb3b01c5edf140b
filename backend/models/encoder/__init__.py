"""Pretrained encoders: frozen, fine-tuned, or imported with their own head. Prediction needs only ONNX Runtime."""
