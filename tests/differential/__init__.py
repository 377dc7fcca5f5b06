"""Random programs, run by ndtc and by CPython under the fixed-width rules. `tools/differential` drives it.

Generator: `programs` (whole programs and helpers), `statements`, `parallel`, `expressions`, `scope`, `inputs`.
Oracle: `oracle` (runs the text), `inference` (types of locals), `library` (builtins and arrays), `numbers`, `dtypes`.
Runner: `builds`, `calls`, `runner`, `reducer`.

To add a form, write a function under `@form(WEIGHT)` in `statements` or `parallel`, or add a row or a function in
`expressions`. A new builtin or kind of value also needs its meaning in `library`. The oracle sees only source text.
"""
