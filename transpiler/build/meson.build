compiler_sources += files(
  'build.c',
  'cache.c',
  'compile.c',
  'depfile.c',
  'front.c',
  'gpu_arch.c',
  'inputs.c',
  'output.c',
  'toolchain.c',
)
