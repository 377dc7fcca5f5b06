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
# Where its functions fall within cache lines moves a small op's time by a fifth, and any edit would move them.
add_project_arguments('-falign-functions=64', language: 'c')
if get_option('fuzzer')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

# A wheel holds the Python package, and a launcher that runs the command from the package's extension. Any other install
# holds the command and the C libraries.
wheel = get_option('wheel')
assert(
  import('fs').read('runtime/include/ndt.h').contains('#define NDT_VERSION "@0@"'.format(meson.project_version())),
  'ndt.h has another version',
)

if wheel
  add_project_arguments('-include', meson.current_source_dir() / 'packaging/old_glibc.h', language: 'c')
  # In a checkout, tools/setup fetches the subprojects.
  run_command(import('python').find_installation(), 'subprojects/fetch.py', check: true)
endif

embed = [find_program('python3'), files('transpiler/emit/embed.py'), '@OUTPUT@']

subdir('packaging')
subdir('runtime')
subdir('stdlib')
subdir('python') # The command embeds the binding, for --bind python.
subdir('transpiler')
subdir('transpiler/cli/share')
subdir('prebuilt')
if has_python
  subdir('python/core')
  subdir('python/ndt')
endif

launcher_source = files('packaging/launcher.c')
launcher_deps = [dependency('dl'), ndt_internal_dep.partial_dependency(includes: true)]

if wheel
  ndtc_exe = executable('ndtc', launcher_source, dependencies: launcher_deps, install: true)
else
  ndtc_exe = executable('ndtc', main_source, link_with: command_objects, dependencies: ndtc_internal_dep, install: true)
  # The tests run the wheel's command without building a wheel.
  executable('ndtc-launcher', launcher_source, dependencies: launcher_deps)
endif

cmocka_dep = dependency('cmocka', required: get_option('tests'))
if cmocka_dep.found() and not wheel
  subdir('tests')
endif
