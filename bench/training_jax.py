"""The models of bench/training_models.py and a step of Adam in JAX, as its users write them.

Weights keep PyTorch's names, but have the layouts of JAX's libraries: channels and outputs last.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax, nn

Weights = dict[str, Array]
State = tuple[Weights, Weights, Weights, Array]  # the weights, both moments, and the number of steps
HEADS = 4


def dense(w: Weights, name: str, x: Array) -> Array:
    y = x @ w[f"{name}.weight"]
    return y + w[f"{name}.bias"] if f"{name}.bias" in w else y


def cnn(w: Weights, x: Array) -> Array:
    x = x.transpose(0, 2, 3, 1)
    for name in "first", "second":
        x = lax.conv_general_dilated(x, w[f"{name}.weight"], (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        x = lax.reduce_window(nn.relu(x + w[f"{name}.bias"]), -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return dense(w, "head", nn.relu(dense(w, "hidden", x.transpose(0, 3, 1, 2).reshape(len(x), -1))))


def lstm(w: Weights, x: Array) -> Array:
    def cell(state: tuple[Array, Array], given: Array) -> tuple[tuple[Array, Array], None]:
        hidden, memory = state
        enter, forget, candidate, leave = jnp.split(given + hidden @ w["lstm.weight_hh_l0"], 4, axis=1)
        memory = nn.sigmoid(forget) * memory + nn.sigmoid(enter) * jnp.tanh(candidate)
        return (nn.sigmoid(leave) * jnp.tanh(memory), memory), None

    given = x.swapaxes(0, 1) @ w["lstm.weight_ih_l0"] + w["lstm.bias_ih_l0"] + w["lstm.bias_hh_l0"]
    zeros = jnp.zeros((len(x), len(w["lstm.weight_hh_l0"])))
    return dense(w, "head", lax.scan(cell, (zeros, zeros), given)[0][0])


def normalize(w: Weights, name: str, x: Array) -> Array:
    return nn.standardize(x, epsilon=1e-5) * w[f"{name}.weight"] + w[f"{name}.bias"]


def transformer(w: Weights, x: Array) -> Array:
    x = w["words.weight"][x] + w["positions"]
    for block in "blocks.0", "blocks.1":
        normal = normalize(w, f"{block}.attention_norm", x)
        query, key, value = (
            dense(w, f"{block}.{name}", normal).reshape(*x.shape[:2], HEADS, -1) for name in ("query", "key", "value")
        )
        x = x + dense(w, f"{block}.mix", nn.dot_product_attention(query, key, value).reshape(x.shape))
        up = dense(w, f"{block}.up", normalize(w, f"{block}.feed_norm", x))
        x = x + dense(w, f"{block}.down", nn.gelu(up, approximate=False))
    return dense(w, "head", normalize(w, "norm", x).mean(1))


def first_state(weights: dict[str, Any]) -> State:
    def arrange(name: str, weight: Any) -> Array:
        if weight.ndim == 4:
            return jnp.array(weight.transpose(2, 3, 1, 0))
        return jnp.array(weight if name in ("words.weight", "positions") else weight.T)

    w = {name: arrange(name, weight) for name, weight in weights.items()}
    return w, jax.tree.map(jnp.zeros_like, w), jax.tree.map(jnp.zeros_like, w), jnp.zeros(())


def step(model: str, rate: float, state: State, x: Array, labels: Array) -> tuple[State, Array]:
    def loss_of(w: Weights) -> Array:
        logits = {"cnn": cnn, "lstm": lstm, "transformer": transformer}[model](w, x)
        return -jnp.take_along_axis(nn.log_softmax(logits), labels[:, None], 1).mean()

    w, means, squares, count = state
    loss, gradients = jax.value_and_grad(loss_of)(w)
    count += 1
    means = jax.tree.map(lambda mean, g: 0.9 * mean + 0.1 * g, means, gradients)
    squares = jax.tree.map(lambda square, g: 0.999 * square + 0.001 * g * g, squares, gradients)
    size, scale = rate / (1 - 0.9**count), 1 / (1 - 0.999**count)
    w = jax.tree.map(lambda w, mean, square: w - size * mean / (jnp.sqrt(scale * square) + 1e-8), w, means, squares)
    return (w, means, squares, count), loss
