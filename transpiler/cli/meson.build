main_source = files('main.c')
cli_sources += files(
  'arguments.c',
  'cache.c',
  'command.c',
  'compile.c',
  'doctor.c',
  'options.c',
  'precompile.c',
  'run.c',
  'run_op.c',
  'show.c',
  'timing.c',
)

# The parser's tables come from table.py, as do the manual page and the completions in share/.
cli_table = files('table.py', '../../runtime/abi/dtype.h')
fill_from_cli_table = [find_program('python3'), '-B', files('generate.py'), '@INPUT@', '@OUTPUT@']
cli_sources += custom_target(
  input: 'table.h.in',
  output: 'table.h',
  command: fill_from_cli_table,
  depend_files: cli_table,
)
