"""The three classifiers whose training steps are compared with other frameworks': a CNN, an LSTM and a transformer.

`python bench/training_models.py FOLDER` writes NAME.onnx for each, and one batch as NAME.npz. Each has the input `x`
and the output `logits`, and its weights have PyTorch's names.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

BATCH = 32
CLASSES = 10
STEPS = 32
WORDS = 256


class Cnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, 16, 3, padding=1)
        self.second = nn.Conv2d(16, 32, 3, padding=1)
        self.hidden = nn.Linear(32 * 7 * 7, 64)
        self.head = nn.Linear(64, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        x = torch.max_pool2d(torch.relu(self.first(x)), 2)
        x = torch.max_pool2d(torch.relu(self.second(x)), 2)
        return self.head(torch.relu(self.hidden(x.flatten(1))))


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(32, 64, batch_first=True)
        self.head = nn.Linear(64, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0][:, -1])


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)  # the softmax would cancel one
        self.value = nn.Linear(width, width)
        self.mix = nn.Linear(width, width)
        self.feed_norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        batch, steps, width = x.shape
        normal = self.attention_norm(x)
        query, key, value = (
            layer(normal).reshape(batch, steps, self.heads, -1).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attended = nn.functional.scaled_dot_product_attention(query, key, value)
        x = x + self.mix(attended.transpose(1, 2).reshape(batch, steps, width))
        return x + self.down(nn.functional.gelu(self.up(self.feed_norm(x))))


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, 64)
        self.positions = nn.Parameter(torch.zeros(STEPS, 64))
        self.blocks = nn.Sequential(Block(64, 4), Block(64, 4))
        self.norm = nn.LayerNorm(64)
        self.head = nn.Linear(64, CLASSES)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.norm(self.blocks(self.words(x) + self.positions)).mean(1))


MODELS: dict[str, type[nn.Module]] = {"cnn": Cnn, "lstm": Lstm, "transformer": Transformer}


def make_model(name: str) -> nn.Module:
    """The same weights every time. No two are equal, since the exporter would make one of them."""
    torch.manual_seed(0)
    model = MODELS[name]()
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.01 * torch.randn_like(weight)
    return model


def make_batch(name: str, seed: int = 0) -> tuple[Tensor, Tensor]:
    """The input, and the class of each of its rows."""
    random = torch.Generator().manual_seed(seed)
    labels = torch.randint(CLASSES, (BATCH,), generator=random)
    if name == "transformer":
        return torch.randint(WORDS, (BATCH, STEPS), generator=random), labels
    return torch.randn((BATCH, 1, 28, 28) if name == "cnn" else (BATCH, STEPS, 32), generator=random), labels


def export(name: str, path: Path) -> None:
    """Folding constants would replace the weights by rearranged ones with other names."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            make_model(name),
            (make_batch(name)[0],),
            str(path),
            input_names=["x"],
            output_names=["logits"],
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in MODELS:
        export(name, folder / f"{name}.onnx")
        x, labels = make_batch(name)
        np.savez(folder / f"{name}.npz", **{"x": x.numpy(), "target/logits": labels.numpy()})


if __name__ == "__main__":
    main()
