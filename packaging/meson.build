# The licence notices and the CMake package are installed beside the code.
# A wheel's data is installed in the prefix itself, so its path needs `share`.
share = wheel ? get_option('datadir') / 'share' : get_option('datadir')

subproject('tree-sitter') # Configuring a subproject unpacks its source, which has its licence.
subproject('tree-sitter-python')
notices = custom_target(
  input: 'notices.py',
  output: ['libffi.txt', 'tree-sitter.txt', 'tree-sitter-python.txt', 'utf8proc.txt', 'xxhash.txt'],
  command: [find_program('python3'), '@INPUT@', meson.project_source_root() / 'subprojects', '@OUTPUT@'],
  install: true,
  install_dir: wheel ? import('python').find_installation(pure: false).get_install_dir() / 'ndt/licenses' : share / 'doc/ndtc/licenses',
)

to_prefix = '../..'
foreach _ : wheel ? ['share'] : share.split('/')
  to_prefix += '/..'
endforeach
places = {
  'VERSION': meson.project_version(),
  'TO_PREFIX': to_prefix,
  'BINDIR': wheel ? 'bin' : get_option('bindir'),
  'LIBDIR': get_option('libdir'),
  'INCLUDEDIR': get_option('includedir'),
}
foreach name : ['ndtcConfig.cmake', 'ndtcConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, configuration: places, install_dir: share / 'cmake/ndtc')
endforeach
