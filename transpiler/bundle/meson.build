cli_sources += files(
  'batches.c',
  'files.c',
  'parts.c',
  'products.c',
  'records.c',
  'targets.c',
  'warm.c',
)
