cli_sources += files(
  'batches.c',
  'bundle.c',
  'ops.c',
  'parts.c',
  'products.c',
  'records.c',
  'targets.c',
  'warm.c',
  'write.c',
)
