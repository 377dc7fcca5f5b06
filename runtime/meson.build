runtime_sources = []
table_sources = [] # these keep no state, so libndtc holds a copy of them
foreach folder : ['abi', 'base', 'device', 'array', 'plan', 'module', 'apply', 'routines']
  subdir(folder)
endforeach

system_deps = [cc.find_library('m'), dependency('dl'), dependency('threads')]

# ndtc links its small dependencies statically: it starts sooner, and runs on a machine that lacks them.
# Debian keeps the archive that a shared object can take under another name.
ffi_flag = cc.has_link_argument('-l:libffi_pic.a') ? '-l:libffi_pic.a' : '-l:libffi.a'
static_ffi = declare_dependency(
  link_args: ffi_flag,
  dependencies: dependency('libffi').partial_dependency(compile_args: true),
)
libndt_objects = static_library(
  'ndt-internal',
  runtime_sources,
  table_sources,
  c_args: '-fno-semantic-interposition',
  include_directories: ['..', 'include'],
  dependencies: [static_ffi.partial_dependency(compile_args: true), system_deps],
  gnu_symbol_visibility: 'hidden',
)
ndt_internal_dep = declare_dependency(
  link_with: libndt_objects,
  include_directories: ['..', 'include'],
  dependencies: [static_ffi, system_deps],
)

abi_header = files('include/ndt_abi.h')
if wheel
  subdir_done()
endif

symbols = configure_file(input: 'ndt.map.in', output: 'ndt.map', configuration: {'VERSION': meson.project_version()})
# It is never unloaded, since modules keep its services.
libndt = shared_library(
  'ndt',
  link_whole: libndt_objects,
  link_args: ['-Wl,-Bsymbolic-functions,-z,nodelete', '-Wl,--version-script=' + meson.current_build_dir() / 'ndt.map'],
  link_depends: symbols,
  dependencies: [dependency('libffi'), system_deps],
  version: meson.project_version(),
  install: true,
)
ndt_dep = declare_dependency(link_with: libndt, include_directories: 'include')

install_headers('include/ndt.h', abi_header)
import('pkgconfig').generate(libndt, name: 'ndt', description: 'Strided arrays, and the modules that ndtc builds')
