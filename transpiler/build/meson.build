compiler_sources += files(
  'build.c',
  'cache.c',
  'cc_flags.c',
  'compile.c',
  'complaints.c',
  'depfile.c',
  'front.c',
  'gpu_arch.c',
  'gpu_flags.c',
  'inputs.c',
  'nvrtc.c',
  'output.c',
  'process.c',
  'toolchain.c',
)

# The compiler holds this program and writes it out for each build, so it is small and is never instrumented.
nvrtc_runner = executable(
  'run-nvrtc',
  'run_nvrtc.c',
  c_args: ['-fno-sanitize=all', '-g0'],
  link_args: ['-fno-sanitize=all', '-s'],
  dependencies: dependency('dl'),
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)
embedded += custom_target(input: nvrtc_runner, output: 'nvrtc_runner.c', command: embed + ['NVRTC_RUNNER', '@INPUT@'])
