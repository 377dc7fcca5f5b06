# The system's tree-sitter is never used. Its allocator is a global variable, which a host that also uses tree-sitter
# would share, and syntax/ works around the faults of one version of the grammar.
tree_sitter = subproject('tree-sitter').get_variable('tree_sitter_dep')
grammar = subproject('tree-sitter-python').get_variable('tree_sitter_python_dep')
utf8proc = dependency('libutf8proc', static: true)
xxhash = dependency('libxxhash').partial_dependency(compile_args: true) # Only its header is used.

embedded = []
compiler_sources = []
cli_sources = []
foreach folder : ['base', 'syntax', 'ir', 'eval', 'check', 'analysis', 'transform', 'lower', 'emit', 'build', 'prebuilt', 'host', 'bundle', 'cli']
  subdir(folder)
endforeach

libndtc_objects = static_library(
  'ndtc-internal',
  compiler_sources,
  embedded,
  include_directories: ['.', 'include'],
  dependencies: [ndt_internal_dep.partial_dependency(includes: true), tree_sitter, grammar, utf8proc, xxhash],
  gnu_symbol_visibility: 'hidden',
)
identity = custom_target(
  input: [libndtc_objects.extract_all_objects(recursive: false), table_sources],
  output: 'identity.c',
  command: [find_program('python3'), files('build/identify.py'), '@OUTPUT@', 'BUILD_IDENTITY', '@INPUT@'],
)
ndtc_internal_dep = declare_dependency(
  sources: identity,
  link_with: libndtc_objects,
  include_directories: ['.', 'include'],
  dependencies: ndt_internal_dep,
)

# The command's code is compiled once, for the program and for the Python package's extension.
command_objects = static_library(
  'ndtc-command',
  cli_sources,
  binding_text,
  c_args: '-fno-semantic-interposition',
  dependencies: ndtc_internal_dep.partial_dependency(includes: true, compile_args: true),
)

if wheel
  subdir_done()
endif

libndtc = shared_library(
  'ndtc',
  identity,
  objects: libndt_objects.extract_objects(table_sources),
  link_whole: libndtc_objects,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'ndtc.map',
  dependencies: [ndt_dep, ndt_internal_dep.partial_dependency(includes: true), system_deps],
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
ndtc_dep = declare_dependency(link_with: libndtc, include_directories: 'include', dependencies: ndt_dep)

install_headers('include/ndtc.h')
import('pkgconfig').generate(libndtc, name: 'ndtc', description: 'Compiles ndt kernels in process', requires: 'ndt')
