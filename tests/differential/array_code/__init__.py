"""Random array programs, run by ndtc and by NumPy. `tools/differential --arrays` drives it.

`statements` and `expressions` write a program while they run it, so they see each value's dtype and shape, and keep
only what `oracle` finds to have one right answer on all of the `inputs`. `runner` builds and compares, and `child`
makes the calls. To add a form, write a function under `@form(WEIGHT)` in `statements` or `expressions`.
"""
