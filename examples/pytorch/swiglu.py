"""The gate of a transformer's feed-forward layer, and its gradients. Each is one pass over memory."""

from ndt import Float, elementwise, sigmoid


@elementwise
def forward[T: Float](gate: T, up: T) -> T:
    return gate * sigmoid(gate) * up


@elementwise
def backward[T: Float](gradient: T, gate: T, up: T) -> tuple[T, T]:
    s = sigmoid(gate)
    return gradient * up * s * (1 + gate * (1 - s)), gradient * gate * s
