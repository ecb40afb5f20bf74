"""Quantizes a frozen model to int8, with PyTorch's observers and its operators for QNNPACK."""
