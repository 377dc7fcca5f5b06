compiler_sources += files(
  'load.c',
  'ndtc.c',
  'run.c',
)
