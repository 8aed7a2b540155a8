"""A small neural network, trained by AdamW in single precision.

scikit-learn's own takes no offsets, which a hardness sample needs, and is several times slower at this size.
"""

from itertools import pairwise

import numpy as np

from cirus._types import Array, Floats, Ints
from cirus.model.predictors import Network

_HIDDEN = (64, 32)
_BATCH = 256
_MANY_CLASSES = 32
_RATE = 0.015
# The weight decay, times the rows outside the largest class: few rare rows allow only a simple function.
_DECAY = 50.0
# An input whose weights are shorter than this has been dropped.
_DROPPED = 0.003


def _n_steps(n_rows: int, n_classes: int) -> int:
    in_a_pass = max(n_rows / _BATCH, 1)
    return int(min(np.sqrt(n_classes / 2), 2.5) * np.clip(400, 6 * in_a_pass, max(40 * in_a_pass, 100)))


def _lasso(codes: Ints) -> float:
    """The penalty on the length of each input's weights. A network that keeps idle inputs learns their noise.

    It follows the variance of the classes, and fades as the rows grow.
    """
    largest_share = float(np.bincount(codes).max()) / len(codes)
    n_rows = len(codes)
    return largest_share * (1 - largest_share) * min(1.1 / n_rows**0.5, 70 / n_rows, 7e5 / n_rows**2)


def train_network(inputs: Array, codes: Ints, weights: Floats, offsets: Floats, seed: int) -> tuple[Network, Ints]:
    """The network, and the inputs that it reads. `offsets` are added to each row's logits in training only."""
    random, n_classes, centre = np.random.default_rng(seed), offsets.shape[1], inputs.mean(axis=0)
    shapes = [(before + 1, after) for before, after in pairwise([inputs.shape[1], *_HIDDEN, n_classes])]
    # Flat, so that a step of the optimiser is a few operations on all of it.
    parameters, gradient, mean, square, decay = np.zeros((5, sum(a * b for a, b in shapes)), np.float32)
    layers, gradients = _as_layers(parameters, shapes), _as_layers(gradient, shapes)
    for layer, decays in zip(layers, _as_layers(decay, shapes), strict=True):
        layer[:-1] = random.normal(0, 1 / np.sqrt(len(layer)), layer[:-1].shape)
        decays[:-1] = _DECAY / max(len(codes) - np.bincount(codes).max(), 10)
    layers[-1][-1] = np.log(np.bincount(codes, weights, n_classes) + 0.1) - offsets.mean(axis=0)

    batches = _batches(len(codes), _n_steps(len(codes), n_classes), random)
    shares = (weights / weights.mean() / batches.shape[1]).astype(np.float32)
    centred, shifts = inputs - centre, offsets.astype(np.float32)
    lasso = _lasso(codes)
    for step, rows in enumerate(batches, 1):
        backpropagate(layers, centred[rows], codes[rows], shares[rows], shifts[rows], gradients)
        gradients[0][:-1] += lasso * layers[0][:-1] / (_lengths(layers[0]) + 1e-3)[:, None]
        # The rate rises for a tenth of the steps, and then falls to 0.
        progress = step / (len(batches) + 1)
        rate = _RATE * min(progress / 0.1, (1 - progress) / 0.9)
        # Without the tiny term, a unit that has died would decay into subnormal numbers, which are very slow.
        gradient += 1e-15
        mean += 0.1 * (gradient - mean)
        square += 0.02 * (gradient * gradient - square)
        parameters -= rate * (mean / (np.sqrt(square / (1 - 0.98**step)) + 1e-7) + decay * parameters)

    kept = np.flatnonzero(_lengths(layers[0]) > _DROPPED)
    first = np.vstack([layers[0][kept], layers[0][-1] - centre[kept] @ layers[0][kept]])
    return Network([first, *(layer.copy() for layer in layers[1:])]), kept


def _lengths(layer: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", layer[:-1], layer[:-1]))


def _as_layers(flat: Array, shapes: list[tuple[int, int]]) -> list[Array]:
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]


def _batches(n_rows: int, n_steps: int, random: "np.random.Generator") -> Ints:
    size = min(_BATCH, n_rows)
    order = np.concatenate([random.permutation(n_rows) for _ in range(n_steps * size // n_rows + 1)])
    return order[: n_steps * size].reshape(n_steps, size)


def backpropagate(
    layers: list[Array], inputs: Array, codes: Ints, weights: Array, offsets: Array, gradients: list[Array]
) -> None:
    """Write the gradient of the weighted log loss to `gradients`."""
    *activations, logits = _forward(layers, inputs)
    # By class and row, since NumPy reduces a short axis fastest when it is not the last.
    errors = np.array((logits + offsets).T, order="C" if offsets.shape[1] < _MANY_CLASSES else "F")
    errors -= errors.max(axis=0)
    np.exp(errors.clip(min=-30, out=errors), out=errors)
    errors /= errors.sum(axis=0)
    errors[codes, np.arange(len(codes))] -= 1
    errors *= weights
    errors = errors.T
    for depth in reversed(range(len(layers))):
        gradients[depth][:-1], gradients[depth][-1] = activations[depth].T @ errors, errors.sum(axis=0)
        if depth:
            errors = (errors @ layers[depth][:-1].T) * (activations[depth] > 0)


def _forward(layers: list[Array], inputs: Array) -> list[Array]:
    """What goes into each layer, and what comes out of the last."""
    values = [inputs]
    for layer in layers[:-1]:
        values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
    return [*values, values[-1] @ layers[-1][:-1] + layers[-1][-1]]
