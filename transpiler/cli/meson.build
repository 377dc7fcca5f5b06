main_source = files('main.c')
cli_sources += files(
  'arguments.c',
  'command.c',
  'compile.c',
  'inspect.c',
  'options.c',
  'precompile.c',
  'run.c',
  'run_op.c',
  'show.c',
  'timing.c',
)
