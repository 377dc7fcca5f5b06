"""Trains a two-layer classifier on small arrays, with NumPy or with ndt: `network.py numpy`, or `network.py ndt`.

It prints the last loss, the accuracy, and the seconds that the training took.
"""

import importlib
import math
import random
import sys
import time

xp = importlib.import_module(sys.argv[1])
SAMPLES, BATCH, HIDDEN, CLASSES, STEPS, RATE = 256, 64, 32, 4, 2000, 0.5

chance = random.Random(1)
points = [[chance.gauss(0, 1), chance.gauss(0, 1)] for _ in range(SAMPLES)]
labels = xp.asarray([int((math.atan2(y, x) + math.hypot(x, y)) % math.pi / math.pi * CLASSES) for x, y in points])
inputs = xp.asarray(points, dtype="float32")
w1, w2 = (
    xp.asarray([[chance.gauss(0, rows**-0.5) for _ in range(columns)] for _ in range(rows)], dtype="float32")
    for rows, columns in ((2, HIDDEN), (HIDDEN, CLASSES))
)

began = time.perf_counter()
b1, b2 = xp.zeros(HIDDEN, dtype="float32"), xp.zeros(CLASSES, dtype="float32")
wanted = (labels.reshape((SAMPLES, 1)) == xp.arange(CLASSES)).astype("float32")
for step in range(STEPS):
    first = step * BATCH % SAMPLES
    x, y = inputs[first : first + BATCH], wanted[first : first + BATCH]
    hidden = xp.maximum(x @ w1 + b1, 0)
    scores = hidden @ w2 + b2
    weights = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
    shares = weights / xp.sum(weights, axis=1, keepdims=True)
    loss = -xp.mean(xp.sum(y * xp.log(shares + 1e-9), axis=1))
    d_scores = (shares - y) / BATCH
    d_hidden = (d_scores @ w2.T) * (hidden > 0)
    w2 -= RATE * (hidden.T @ d_scores)
    b2 -= RATE * xp.sum(d_scores, axis=0)
    w1 -= RATE * (x.T @ d_hidden)
    b1 -= RATE * xp.sum(d_hidden, axis=0)
guesses = xp.argmax(xp.maximum(inputs @ w1 + b1, 0) @ w2 + b2, axis=1)
print(float(loss), float(xp.mean((guesses == labels).astype("float32"))), time.perf_counter() - began)
