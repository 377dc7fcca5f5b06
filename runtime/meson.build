runtime_sources = files(
  'array.c',
  'assign.c',
  'attention.c',
  'buffer.c',
  'bundle.c',
  'call.c',
  'convolve.c',
  'cuda.c',
  'dispatch.c',
  'dlpack.c',
  'files.c',
  'gather.c',
  'graph.c',
  'halo.c',
  'interrupt.c',
  'library.c',
  'lock.c',
  'making.c',
  'matmul.c',
  'matrix.c',
  'memory.c',
  'module.c',
  'npy.c',
  'npy_write.c',
  'op.c',
  'operand.c',
  'overlap.c',
  'part.c',
  'plan.c',
  'product.c',
  'product_gpu.c',
  'product_plan.c',
  'promote.c',
  'reduce.c',
  'reduce_plan.c',
  'reshape.c',
  'services.c',
  'spares.c',
  'status.c',
  'stream.c',
  'threads.c',
  'views.c',
)
# Facts that never change, and the writing of files, which libndtc holds a copy of.
table_sources = files('cpu.c', 'dtype.c', 'partial.c')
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
  include_directories: 'include',
  dependencies: [static_ffi.partial_dependency(compile_args: true), system_deps],
  gnu_symbol_visibility: 'hidden',
)
ndt_internal_dep = declare_dependency(
  link_with: libndt_objects,
  include_directories: ['.', 'include'],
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
