compiler_sources += files(
  'build.c',
  'checks.c',
  'cost.c',
  'dump.c',
  'effects.c',
  'facts.c',
  'intrinsics.c',
  'notes.c',
  'reductions.c',
  'types.c',
  'verify.c',
  'walk.c',
)
