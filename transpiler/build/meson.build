compiler_sources += files(
  'beside.c',
  'build.c',
  'cache.c',
  'cc_flags.c',
  'compile.c',
  'complaints.c',
  'depfile.c',
  'device_section.c',
  'front.c',
  'gpu_arch.c',
  'gpu_flags.c',
  'inputs.c',
  'notice.c',
  'nvrtc.c',
  'output.c',
  'process.c',
  'toolchain.c',
)

# The compiler holds these two and writes them out for a build, so they are small and are never instrumented.
plain_args = ['-fno-sanitize=all', '-g0']
plain_options = ['b_sanitize=none', 'b_coverage=false', 'b_lto=false']
nvrtc_runner = executable(
  'run-nvrtc',
  'run_nvrtc.c',
  c_args: plain_args,
  link_args: ['-fno-sanitize=all', '-s'],
  dependencies: dependency('dl'),
  override_options: plain_options,
)
default_services = static_library(
  'default-services',
  'default_services.c',
  c_args: plain_args,
  dependencies: ndt_internal_dep.partial_dependency(includes: true),
  gnu_symbol_visibility: 'hidden',
  override_options: plain_options,
)
embedded += [
  custom_target(input: nvrtc_runner, output: 'nvrtc_runner.c', command: embed + ['NVRTC_RUNNER', '@INPUT@']),
  custom_target(
    input: default_services.extract_objects('default_services.c'),
    output: 'services_object.c',
    command: embed + ['DEFAULT_SERVICES', '@INPUT@'],
  ),
]
