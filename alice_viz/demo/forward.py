"""The demo's network in NumPy. Its pass over every image takes about as long as importing torch would."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from alice_viz.execution.workers import in_threads

_BATCH = 48
_BLOCKS = ("block1", "block2", "block3")
_NORM_EPSILON = 1e-5

Weights = Mapping[str, np.ndarray]


def forward(weights: Weights, images: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """For n × 28 × 28 bytes, the logits and the layers: each block's mean over positions, and the hidden one."""
    kernels = [_kernel(weights, block) for block in _BLOCKS]

    def of_batch(start: int) -> list[np.ndarray]:
        # Height × width × channels × images, so that every step works on long runs of memory.
        values = images[start : start + _BATCH].transpose(1, 2, 0)[:, :, None].astype(np.float32, order="C") / 255
        layers = []
        for kernel, bias in kernels:
            values = _block(values, kernel, bias)
            layers.append(values.mean(axis=(0, 1)).T)
        flat = values.transpose(3, 2, 0, 1).reshape(values.shape[3], -1)
        hidden = np.maximum(flat @ weights["hidden.1.weight"].T + weights["hidden.1.bias"], 0)
        return [hidden @ weights["head.weight"].T + weights["head.bias"], *layers, hidden]

    batches = in_threads(of_batch, range(0, len(images), _BATCH))
    logits, *layers = (np.ascontiguousarray(np.concatenate(parts)) for parts in zip(*batches, strict=True))
    return logits, layers


def _kernel(weights: Weights, block: str) -> tuple[np.ndarray, np.ndarray]:
    """With the batch normalisation folded in: channels out × (3 × 3 × channels in), and the bias."""
    scale = weights[f"{block}.1.weight"] / np.sqrt(weights[f"{block}.1.running_var"] + _NORM_EPSILON)
    kernel = weights[f"{block}.0.weight"].transpose(0, 2, 3, 1).reshape(len(scale), -1) * scale[:, None]
    return kernel, weights[f"{block}.1.bias"] - scale * weights[f"{block}.1.running_mean"]


def _block(values: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Convolution, pooling and ReLU, for a row of the result at a time, which stays in the processor's cache."""
    side, n_images = len(values) // 2, values.shape[3]
    padded = np.pad(values, ((1, 1), (1, 1), (0, 0), (0, 0)))
    patches = sliding_window_view(padded, (3, 3), axis=(0, 1)).transpose(0, 1, 4, 5, 2, 3)
    pooled = np.empty((side, side, len(kernel), n_images), np.float32)
    for row in range(side):
        products = kernel @ patches[2 * row : 2 * row + 2, : 2 * side].reshape(4 * side, -1, n_images)
        both = np.maximum(*np.split(products, 2))
        np.maximum(np.maximum(both[::2], both[1::2]) + bias[:, None], 0, out=pooled[row])
    return pooled
