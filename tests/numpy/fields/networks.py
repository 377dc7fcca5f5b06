"""Small neural networks, in float32."""

import numpy as np

from .registry import program


def normal(r, *shape):
    return r.standard_normal(shape, np.float32)


def weights(r, *shape):
    return normal(r, *shape) / np.float32(np.sqrt(np.prod(shape[:-1])))


def relu(x):
    return np.maximum(x, 0)


def softmax(x):
    e = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return e / np.sum(e, axis=-1, keepdims=True)


@program(lambda r, n, m: (normal(r, n, 4, m, m),), (2, 9), (32, 256), (64, 384))
def attention_weights(scores):
    return softmax(scores)


def make_layers(r, batch, n):
    return normal(r, batch, n), weights(r, n, 2 * n), normal(r, 2 * n), weights(r, 2 * n, 10), normal(r, 10)


@program(make_layers, (6, 12), (4000, 600), (16_000, 1024), quick=True)
def perceptron(x, w1, b1, w2, b2):
    x = relu(x @ w1 + b1)
    return softmax(x @ w2 + b2)


def make_training(r, batch, n, steps):
    return *make_layers(r, batch, n), r.integers(0, 10, batch), steps


@program(make_training, (8, 6, 3), (1000, 200, 15), (8000, 512, 5))
def train_perceptron(x, w1, b1, w2, b2, labels, steps):
    rows = np.arange(len(x))
    for _ in range(steps):
        hidden = np.tanh(x @ w1 + b1)
        error = softmax(hidden @ w2 + b2)
        loss = -np.log(error[rows, labels]).mean()
        error[rows, labels] -= 1
        error /= len(x)
        back = (error @ w2.T) * (1 - hidden**2)
        w2 -= 0.1 * hidden.T @ error
        b2 -= 0.1 * error.sum(axis=0)
        w1 -= 0.1 * x.T @ back
        b1 -= 0.1 * back.sum(axis=0)
    return loss


def convolve(x, w):
    k = w.shape[0]
    height, width = x.shape[1] - k + 1, x.shape[2] - k + 1
    out = np.empty((x.shape[0], height, width, w.shape[3]), dtype=np.float32)
    for i in range(height):
        for j in range(width):
            window = x[:, i : i + k, j : j + k, :, np.newaxis]
            out[:, i, j, :] = np.sum(window * w[np.newaxis, :, :, :], axis=(1, 2, 3))
    return out


def max_pool(x):
    out = np.empty([x.shape[0], x.shape[1] // 2, x.shape[2] // 2, x.shape[3]], dtype=x.dtype)
    for i in range(x.shape[1] // 2):
        for j in range(x.shape[2] // 2):
            out[:, i, j, :] = np.max(x[:, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2, :], axis=(1, 2))
    return out


def make_classifier(r, batch, n):
    return normal(r, batch, n, n, 3), weights(r, 3, 3, 3, 8), normal(r, 8), weights(r, 8 * (n // 2 - 1) ** 2, 10)


@program(make_classifier, (2, 8), (128, 28), (2048, 16))
def classify_digits(pictures, filters, bias, dense):
    x = max_pool(relu(convolve(pictures, filters) + bias))
    x = np.reshape(x, (x.shape[0], -1))
    return x @ dense


def batch_norm(x, epsilon=1e-5):
    mean = np.mean(x, axis=(0, 1, 2), keepdims=True)
    deviation = np.std(x, axis=(0, 1, 2), keepdims=True)
    return (x - mean) / np.sqrt(deviation**2 + epsilon)


def make_block(r, batch, n, channels):
    return normal(r, batch, n, n, channels), weights(r, 3, 3, channels, channels), weights(r, channels, channels)


@program(make_block, (2, 5, 4), (16, 40, 64), (64, 56, 64))
def residual_block(x, spatial, pointwise):
    n, h, w, c = x.shape
    padded = np.zeros((n, h + 2, w + 2, c), dtype=np.float32)
    padded[:, 1:-1, 1:-1, :] = x
    y = np.zeros_like(x)
    for i in range(3):
        for j in range(3):
            y += padded[:, i : i + h, j : j + w, :] @ spatial[i, j]
    y = relu(batch_norm(y))
    return relu(batch_norm(y @ pointwise) + x)


def make_tokens(r, n, width):
    return normal(r, n, width), weights(r, width, 3 * width), 4


@program(make_tokens, (7, 16), (1200, 256), (3000, 512))
def causal_attention(x, projection, heads):
    n, width = x.shape
    x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    qkv = (x @ projection).reshape(n, 3, heads, width // heads).transpose(1, 2, 0, 3)
    q, k, v = qkv[0], qkv[1], qkv[2]
    scores = q @ k.swapaxes(1, 2) / (width // heads) ** 0.5
    scores += np.triu(np.full((n, n), -1e9, dtype=np.float32), k=1)
    return (softmax(scores) @ v).transpose(1, 0, 2).reshape(n, width)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def make_sequence(r, steps, batch, n):
    return normal(r, steps, batch, n), weights(r, n, 4 * n), weights(r, n, 4 * n)


@program(make_sequence, (4, 3, 5), (60, 128, 256), (30, 1024, 512))
def lstm(inputs, wx, wh):
    n = wh.shape[0]
    h = np.zeros((inputs.shape[1], n), np.float32)
    c = np.zeros_like(h)
    for x in inputs:
        gates = x @ wx + h @ wh
        c = sigmoid(gates[:, :n]) * c + sigmoid(gates[:, n : 2 * n]) * np.tanh(gates[:, 2 * n : 3 * n])
        h = sigmoid(gates[:, 3 * n :]) * np.tanh(c)
    return h, c
