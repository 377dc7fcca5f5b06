"""Only kernels.py names this file. The build learns of it from ndtc's depfile."""

SIDE = 0.25
CENTRE = 1 - 2 * SIDE
