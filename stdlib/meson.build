# The compiler holds a copy of these, so that it works wherever it is moved. The installed ones are for reading.
stdlib_names = [
  '_loops/__init__.py',
  '_loops/cpu.py',
  '_loops/cpu_moves.py',
  '_loops/cpu_runs.py',
  '_loops/cuda.py',
  '_loops/cuda_moves.py',
  '_loops/cuda_places.py',
  '_loops/cuda_tiles.py',
  '_loops/plan.py',
  'ops/__init__.py',
  'ops/_types.py',
  'ops/activations.py',
  'ops/arithmetic.py',
  'ops/bitwise.py',
  'ops/elementary.py',
  'ops/fused.py',
  'ops/logic.py',
  'ops/making.py',
  'ops/random.py',
]
stdlib_sources = files(stdlib_names)
if not wheel
  install_data(stdlib_names, install_dir: get_option('datadir') / 'ndt' / 'stdlib', preserve_path: true)
endif
