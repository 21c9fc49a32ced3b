"""A multilayer perceptron: a dict of arrays, and one forward pass for every engine."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

import rlcamp.functions as F
from rlcamp.functions.backends import backend_of
from rlcamp.shapes import Variable

Params = dict[str, Variable]

INPUT_LIMIT = 10.0  # standard deviations, where inputs are normalised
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
    if "shift" in params:
        x = (x - F.stop_gradient(params["shift"])) * F.stop_gradient(params["scale"])
        x = F.clip(x, -INPUT_LIMIT, INPUT_LIMIT)
    dense = backend_of(params["w0"], x).dense
    for (weights, biases), (following, _) in pairwise(_LAYERS):
        if following not in params:
            break
        x = dense(x, params[weights], params[biases], activation)
    return dense(x, params[weights], params[biases], None)


def networks_in(tree: Any) -> Iterator[Params]:
    """Yield each perceptron's parameters from nested dicts."""
    if isinstance(tree, dict):
        yield from [tree] if "w0" in tree else (n for x in tree.values() for n in networks_in(x))
