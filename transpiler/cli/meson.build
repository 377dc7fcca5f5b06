cli_sources += files(
  'arguments.c',
  'compile.c',
  'inspect.c',
  'main.c',
  'options.c',
  'precompile.c',
  'run.c',
  'run_op.c',
  'show.c',
  'timing.c',
)
