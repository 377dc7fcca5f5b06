runtime_sources += files(
  'attention.c',
  'complex_matmul.c',
  'convolve.c',
  'gather.c',
  'halo.c',
  'making.c',
  'matmul.c',
  'matrix.c',
  'reshape.c',
  'save.c',
)
