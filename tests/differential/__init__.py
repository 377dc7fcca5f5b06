"""Random programs, run by ndtc and by CPython under the fixed-width rules. `tools/differential` drives it.

Generator: `programs`, `helpers`, `statements`, `parallel`, `reductions`, `shared`, `expressions`, `views`,
`structs`, `local_arrays`, `comprehensions`, `scope`, `inputs`. Loop nests have their own, in `nests`.
Array programs, which are compared with NumPy, have all of their parts in `array_code`.
Oracle: `oracle` (runs the text), `inference` (types of locals), `library` (builtins), `kinds` (structs and conversion),
`arrays`, `numbers`, `dtypes`, and `translation` (a quick form for nests).
Runner: `families`, `builds`, `calls`, `verdicts`, `tags`, `runner`, `reducer`.

To add a form, write a function under `@form(WEIGHT)` in `statements` or `parallel`, or add a row or a function in
`expressions`. A new builtin also needs its meaning in `library`, and a new kind of value in `kinds`.
The oracle sees only source text.
"""
