"""A variational autoencoder of the handwritten digits that come with scikit-learn."""

import numpy as np
from sklearn.datasets import load_digits

import nn

PIXELS, CODES = 64, 4


class VAE(nn.Module):
    def __init__(self):
        self.encoder = nn.MLP([PIXELS, 64, 2 * CODES], nn.gelu)
        self.decoder = nn.MLP([CODES, 64, PIXELS], nn.gelu)

    def __call__(self, x):
        mean, log_variance = np.split(self.encoder(x), 2, axis=1)
        code = mean
        if nn.is_training():  # the noise is drawn apart from the parameters, which scale it
            code = mean + np.exp(log_variance / 2) * nn.generator().standard_normal(mean.shape)
        return self.decoder(code), mean, log_variance


def negative_lower_bound(outputs, x):
    """The error of reconstruction, plus the codes' divergence from a standard normal."""
    logits, mean, log_variance = outputs
    divergence = np.sum(mean**2 + np.exp(log_variance) - log_variance - 1, axis=1) / 2
    return nn.binary_cross_entropy(logits, x) + divergence.mean()


def digits():
    return (load_digits().data > 7).astype(float)  # pixels run from 0 to 16


def train(X, epochs=100):
    model, optimizer = VAE(), nn.Adam(3e-3)
    nn.fit(
        model, X, X, loss=negative_lower_bound, optimizer=optimizer, epochs=epochs, batch_size=64
    )
    return model


def imagine(model, count):
    """New digits, as the probability that each pixel is ink."""
    codes = nn.generator().standard_normal((count, CODES))
    return nn.sigmoid(nn.predict(model.decoder, codes)).reshape(count, 8, 8)


if __name__ == "__main__":
    for rows in imagine(train(digits()), 8).swapaxes(0, 1):
        print("  ".join("".join(" .+#"[round(3 * ink)] for ink in row) for row in rows))
