"""The Mandelbrot set in colour. `tools/demo` runs it and saves the picture.

ndtc run examples/mandelbrot.py render 'zeros(1000,1500,3)' -0.7 0 3.6 1000 --save image=image.npy
"""

# run: render zeros(1,1,3) -1 0 1 100 => image = [[[0,0,0]]]
# run: render zeros(1,2,3) 0.5 0 2 100 => image = [[[0,0,0],[0,6,26]]]
from math import cos, log2, sqrt

from ndt import Array3, kernel, prange, u8

RADIUS = 256.0  # far more than the 2 that proves escape, so that the bands of colour blend


def escape_time(cx: float, cy: float, limit: int) -> float:
    """How many steps z -> z*z + c takes to pass RADIUS, with a fraction for how far; 0 if it never does."""
    x, y = 0.0, 0.0
    steps = 0
    while x * x + y * y <= RADIUS * RADIUS:
        if steps == limit:
            return 0.0
        x, y = x * x - y * y + cx, 2 * x * y + cy
        steps += 1
    return steps + 4 - log2(log2(x * x + y * y))


def shade(time: float, phase: float) -> u8:
    """One channel of a palette that starts dark and cycles ever more slowly."""
    brightness = min(time / 24, 1.0)
    return u8(255 * brightness * (0.5 + 0.5 * cos(0.9 * sqrt(max(time, 0.0)) + phase)))


@kernel
def render(image: Array3[u8], centre_x: float, centre_y: float, span: float, limit: int) -> None:
    """Fills an image of height x width x RGB with a view that is `span` wide."""
    height, width = image.shape[0], image.shape[1]
    pixel = span / width
    for i in prange(height):
        for j in prange(width):
            x = centre_x + (j + 0.5 - width / 2) * pixel
            y = centre_y - (i + 0.5 - height / 2) * pixel
            time = escape_time(x, y, limit)
            image[i, j, 0] = shade(time, 1.2)
            image[i, j, 1] = shade(time, 1.9)
            image[i, j, 2] = shade(time, 2.8)
