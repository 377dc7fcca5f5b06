runtime_sources += files(
  'cuda.c',
  'graph.c',
  'spares.c',
  'stream.c',
)
