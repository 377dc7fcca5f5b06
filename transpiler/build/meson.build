compiler_sources += files(
  'build.c',
  'cache.c',
  'cc_flags.c',
  'compile.c',
  'depfile.c',
  'front.c',
  'gpu_arch.c',
  'inputs.c',
  'output.c',
  'process.c',
  'toolchain.c',
)
