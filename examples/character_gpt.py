"""A small GPT that learns a text character by character, and then continues it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import nn

ANIMALS = ["cat", "dog", "fox", "hen", "owl", "pig"]
# To end a sentence well, the model must look back at how it began.
TEXT = "".join(f"the {a} saw the {b}, so the {a} hid. " for a in ANIMALS for b in ANIMALS)
ALPHABET = sorted(set(TEXT))
CONTEXT = 32


class Block(nn.Module):
    def __init__(self, size, heads, dtype):
        self.heads = heads
        self.before_attention = nn.LayerNorm(size, dtype=dtype)
        self.project = nn.Linear(size, 3 * size, bias=False, dtype=dtype)
        self.merge = nn.Linear(size, size, dtype=dtype)
        self.before_mlp = nn.LayerNorm(size, dtype=dtype)
        self.mlp = nn.MLP([size, 4 * size, size], nn.gelu, dtype=dtype)

    def __call__(self, x):
        parts = self.project(self.before_attention(x)).reshape(*x.shape[:2], 3, self.heads, -1)
        q, k, v = parts.transpose(2, 0, 3, 1, 4)  # each is (batch, heads, time, size / heads)
        x = x + self.merge(nn.attention(q, k, v, causal=True).swapaxes(1, 2).reshape(x.shape))
        return x + self.mlp(self.before_mlp(x))


class GPT(nn.Module):
    """From ids of shape (batch, time) to scores for the character that follows each."""

    def __init__(self, characters, context, size=32, heads=4, depth=2, dtype=np.float32):
        self.characters = nn.Embedding(characters, size, dtype=dtype)
        self.positions = nn.Embedding(context, size, dtype=dtype)
        self.blocks = nn.Sequential(*[Block(size, heads, dtype) for _ in range(depth)])
        self.norm = nn.LayerNorm(size, dtype=dtype)
        self.scores = nn.Linear(size, characters, dtype=dtype)

    def __call__(self, ids):
        x = self.characters(ids) + self.positions(np.arange(ids.shape[1]))
        return self.scores(self.norm(self.blocks(x)))


def encode(text):
    return np.array([ALPHABET.index(character) for character in text])


def train(epochs=20):
    windows = sliding_window_view(encode(TEXT), CONTEXT + 1)
    model = GPT(len(ALPHABET), CONTEXT)
    inputs, targets = windows[:, :-1], windows[:, 1:]
    optimizer = nn.AdamW(1e-2)
    nn.fit(model, inputs, targets, optimizer=optimizer, epochs=epochs, batch_size=32)
    return model


def continued(model, text, length):
    """The text with its likeliest next character, `length` times over."""
    for _ in range(length):
        scores = nn.predict(model, encode(text[-CONTEXT:])[None])
        text += ALPHABET[scores[0, -1].argmax()]
    return text


if __name__ == "__main__":
    print(continued(train(), "the owl saw the hen", 100))
