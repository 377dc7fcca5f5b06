runtime_sources += files(
  'array.c',
  'buffer.c',
  'dlpack.c',
  'files.c',
  'indexing.c',
  'npy.c',
  'npy_write.c',
  'operand.c',
  'overlap.c',
  'view.c',
)
