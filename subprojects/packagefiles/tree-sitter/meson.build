project('tree-sitter', 'c', version: '0.24.0')

api = include_directories('tree_sitter/core/lib/include', is_system: true)
core = static_library(
  'tree-sitter',
  'tree_sitter/core/lib/src/lib.c',
  include_directories: [api, 'tree_sitter/core/lib/src'],
  c_args: [
    '-D_POSIX_C_SOURCE=200112L',
    '-D_DEFAULT_SOURCE',
    '-DTREE_SITTER_HIDE_SYMBOLS',
    '-DNDEBUG',
    '-w',
    '-ffunction-sections', # so that the linker can drop what is not used, such as queries
    '-fdata-sections',
  ],
  gnu_symbol_visibility: 'hidden',
)
tree_sitter_dep = declare_dependency(link_with: core, link_args: '-Wl,--gc-sections', include_directories: api)

# The grammar's source distribution lacks these, and includes them as tree_sitter/NAME.
subdir('tree_sitter')
grammar_headers = include_directories('.', 'tree_sitter/core/lib/src')
