# The runtime and the compiler's foundations, from C. Everything that the command line can reach is tested by pytest.
sample = custom_target(
  'sample',
  input: 'c/sample.py',
  output: ['libsample.so', 'sample.h'],
  command: [ndtc_exe, 'build', '@INPUT@', '-o', '@OUTDIR@'],
  env: {'NDT_CACHE_DIR': meson.current_build_dir() / 'cache'},
)

arrays = custom_target(
  'arrays',
  input: 'c/arrays.py',
  output: ['libarrays.so', 'arrays.h'],
  command: [ndtc_exe, 'build', '@INPUT@', '-o', '@OUTDIR@'],
  env: {'NDT_CACHE_DIR': meson.current_build_dir() / 'cache'},
)

misfits = []
foreach name : ['earlier_abi', 'later_abi', 'no_functions', 'unknown_feature', 'no_descriptor']
  misfits += shared_module(name, 'c/misfit.c', c_args: '-D' + name.to_upper(), dependencies: ndt_dep.partial_dependency(includes: true))
endforeach

suites = {
  'module': [ndt_dep],
  'call': [ndt_dep, dependency('threads')],
  'array': [ndt_dep],
  'results': [ndt_dep, dependency('dl'), declare_dependency(sources: arrays[1])],
  'memory': [ndtc_dep],
  'products': [ndtc_dep],
  'threads': [ndtc_dep, dependency('threads')],
  'fork': [ndtc_dep],
  'cores': [ndt_internal_dep],
  'abi': [ndt_internal_dep],
  'npy': [ndt_internal_dep],
  'traffic': [ndt_internal_dep],
  'tuning': [ndt_internal_dep],
  'starved': [ndtc_internal_dep, declare_dependency(link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc')],
  'base': [ndtc_internal_dep],
}
foreach name, dependencies : suites
  program = executable('test_' + name, 'c/test_' + name + '.c', dependencies: [cmocka_dep, dependencies])
  test(name, program, depends: [sample, misfits], workdir: meson.current_build_dir(), timeout: 120)
endforeach

# A few rounds, where the sanitizer can look for leaks too. A long run is started by hand.
soak = executable('soak', 'c/soak.c', dependencies: [ndtc_dep, dependency('threads')])
if get_option('b_sanitize') != 'none'
  test('soak', soak, args: ['cpu', '0'], timeout: 120, priority: 1)
endif

# Their own instructions build these against an installed tree. Here they only give the linters their commands.
foreach source : ['../examples/embed/embed.c', '../tools/benchmarks/peers/small_calls.c']
  executable(import('fs').stem(source), source, dependencies: ndtc_dep)
endforeach
mpi = dependency('mpi', language: 'c', required: false, include_type: 'system')
if mpi.found()
  executable('halo_mpi', '../examples/halo_mpi/halo_mpi.c', dependencies: [ndtc_dep, mpi])
endif

# For pytest. With the first it compares the front end with CPython, on more programs than it could start ndtc for.
executable('front_probe', 'c/front_probe.c', dependencies: ndtc_internal_dep)
executable('bundle_host', 'c/bundle_host.c', dependencies: [ndt_dep, dependency('dl')])
executable('gpt2', '../examples/gpt2/gpt2.c', dependencies: ndt_dep)
# Also for pytest, which loads these in place of NVIDIA's libraries, even into programs that have no sanitizers.
shared_module('mock_gpus', 'c/mock_gpus.c', c_args: plain_args, override_options: plain_options)
shared_module('mock_nvrtc', 'c/mock_nvrtc.c', c_args: plain_args, override_options: plain_options)

subdir('fuzz')

# For the linters, as above. The CMake example has the same kernels, so this header serves its host too.
kernels_header = custom_target(
  input: '../examples/meson/kernels.py',
  output: 'kernels.h',
  command: [ndtc_exe, 'emit', '@INPUT@', '-o', '@OUTDIR@'],
)
static_library('meson_host', '../examples/meson/host.c', kernels_header)
if add_languages('cpp', native: false, required: false)
  static_library('cmake_host', '../examples/cmake/host.cpp', kernels_header)
endif
