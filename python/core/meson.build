core_sources = files(
  'buffer.c',
  'core.c',
  'indexing.c',
  'live.c',
  'making.c',
  'methods.c',
  'nested.c',
  'operators.c',
  'products.c',
  'routines.c',
  'source.c',
  'specialize.c',
)
core_symbols = configure_file(input: 'core.map.in', output: 'core.map', configuration: {'VERSION': meson.project_version()})
core_link_args = '-Wl,--version-script=' + meson.current_build_dir() / 'core.map'

list_names = executable('list_names', 'list_names.c', dependencies: ndtc_internal_dep)
language_names = custom_target(output: 'names.txt', command: list_names, capture: true)
