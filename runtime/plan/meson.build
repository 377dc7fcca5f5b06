runtime_sources += files(
  'map.c',
  'product.c',
  'product_gpu.c',
  'promote.c',
  'reduce.c',
)
