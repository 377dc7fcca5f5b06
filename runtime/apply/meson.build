runtime_sources += files(
  'assign.c',
  'call.c',
  'map.c',
  'op.c',
  'product.c',
  'reduce.c',
)
