runtime_sources += files(
  'bundle.c',
  'call.c',
  'dispatch.c',
  'faults.c',
  'interrupt.c',
  'library.c',
  'loader.c',
  'loops.c',
  'migrate.c',
  'openmp.c',
  'record.c',
  'services.c',
)
