project(
  'ndtc',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: [
    'c_std=gnu11',
    'warning_level=2',
    'werror=true',
    'optimization=2',
    'debug=true',
    'pkgconfig.relocatable=true',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wno-missing-field-initializers', language: 'c')
if get_option('fuzzer')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

# A wheel holds the command and the Python package, and any other install the command and the C libraries.
wheel = get_option('wheel')
assert(
  import('fs').read('runtime/include/ndt.h').contains('#define NDT_VERSION "@0@"'.format(meson.project_version())),
  'ndt.h has another version',
)

if wheel
  add_project_arguments('-include', meson.current_source_dir() / 'packaging/old_glibc.h', language: 'c')
  # tools/setup does this for a checkout.
  run_command(import('python').find_installation(), 'subprojects/fetch.py', check: true)
endif

subdir('packaging')
subdir('runtime')
subdir('stdlib')
subdir('transpiler')
subdir('transpiler/cli/share')
subdir('python')

ndtc_exe = executable(
  'ndtc',
  main_source,
  cli_sources,
  binding_text,
  dependencies: ndtc_internal_dep,
  install: true,
)

cmocka_dep = dependency('cmocka', required: get_option('tests'))
if cmocka_dep.found() and not wheel
  subdir('tests')
endif
