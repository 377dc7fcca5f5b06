compiler_sources += files(
  'arena.c',
  'context.c',
  'diagnostics.c',
  'files.c',
  'numerals.c',
  'unicode.c',
)
