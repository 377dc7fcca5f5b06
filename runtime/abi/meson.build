table_sources += files(
  'dtype.c',
  'element.c',
  'hint.c',
  'part.c',
)
