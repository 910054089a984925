"""Tensors -> kernels, in order and with their places in memory."""
