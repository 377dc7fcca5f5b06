"""Small programs of one or two loop nests, on which the compiler's transformations apply or only just do not.

`nest` holds what a form declares, `programs` puts forms into a kernel, and `arguments` and `fills` make its inputs.
The forms are in `sweeps`, `products`, `updates`, `edges` and `gathers`. To add one, write a function under
`@form(WEIGHT)` that declares its sides and arrays and returns its lines. The serial result must be the only right one:
floats that a prange sums come from `fills.exact`, and an f32 sum that starts as a literal has under 1,024 terms.
"""
