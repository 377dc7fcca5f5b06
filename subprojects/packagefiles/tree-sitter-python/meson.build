project('tree-sitter-python', 'c', version: '0.23.6')

grammar = static_library(
  'tree-sitter-python',
  'src/parser.c',
  'src/scanner.c',
  include_directories: subproject('tree-sitter').get_variable('grammar_headers'),
  # The scanner calls calloc once itself, and does not check it. That must go to the allocator that the host has set.
  c_args: ['-DTREE_SITTER_HIDE_SYMBOLS', '-DNDEBUG', '-w', '-Dcalloc=(*ts_current_calloc)', '-Dfree=(*ts_current_free)'],
  gnu_symbol_visibility: 'hidden',
)
tree_sitter_python_dep = declare_dependency(link_with: grammar)
