"""A multilayer perceptron: a dict of arrays, and one forward pass for every engine."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

import rlcamp.functions as F
from rlcamp.functions.backends import NUMPY, backend_of
from rlcamp.shapes import Variable

Params = dict[str, Variable]

INPUT_LIMIT = 10.0  # standard deviations, where inputs are normalised
_BLOCK_BYTES = 2**17
_LAYERS = [(f"w{layer}", f"b{layer}") for layer in range(64)]


def init_mlp(sizes: Sequence[int], output_scale: float, rng: np.random.Generator) -> Params:
    """Return orthogonal weights `w0, w1, ...` and zero biases `b0, b1, ...`."""
    params: Params = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        q, r = np.linalg.qr(rng.standard_normal((max(inputs, outputs), min(inputs, outputs))))
        q *= np.sign(np.diag(r))
        scale = output_scale if layer == len(sizes) - 2 else np.sqrt(2)
        weights, biases = _LAYERS[layer]
        params[weights] = np.array(scale * (q if inputs >= outputs else q.T), "f4", order="C")
        params[biases] = np.zeros(outputs, np.float32)
    return params


def mlp(params: Params, x: Variable, activation: str = "tanh") -> Variable:
    """Map `[..., inputs]` to `[..., outputs]`, with tanh or relu between the layers.

    If `params` has a `shift` and a `scale`, they normalise the input. No gradient trains them.
    """
    if x.ndim != 2:  # Chainer multiplies only matrices, and NumPy is quickest with them
        rows = mlp(params, x.reshape(-1, x.shape[-1]), activation)
        return rows.reshape(*x.shape[:-1], rows.shape[-1])
    backend = backend_of(params["w0"], x)
    if backend is NUMPY and len(x) > 256:
        # In blocks that stay in the cache: larger arrays come fresh from the system, page by page.
        block = max(256, _BLOCK_BYTES // params["b0"].nbytes - 1)
        if len(x) > block:
            blocks = np.array_split(x, -(-len(x) // block))
            return np.concatenate([mlp(params, rows, activation) for rows in blocks])
    if "shift" in params:
        x = (x - backend.stop_gradient(params["shift"])) * backend.stop_gradient(params["scale"])
        on = backend if backend is NUMPY else F
        x = on.minimum(on.maximum(x, -INPUT_LIMIT), INPUT_LIMIT)
    for (weights, biases), (following, _) in pairwise(_LAYERS):
        if following not in params:
            break
        x = backend.dense(x, params[weights], params[biases], activation)
    return backend.dense(x, params[weights], params[biases], None)


def networks_in(tree: Any) -> Iterator[Params]:
    """Yield each perceptron's parameters from nested dicts."""
    if isinstance(tree, dict):
        yield from [tree] if "w0" in tree else (n for x in tree.values() for n in networks_in(x))
