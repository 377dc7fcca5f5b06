compiler_sources += files(
  'abi.c',
  'access.c',
  'annotation.c',
  'arithmetic.c',
  'arrays.c',
  'builtins.c',
  'call.c',
  'complex.c',
  'dialect.c',
  'expression.c',
  'format.c',
  'generator.c',
  'import.c',
  'iterator.c',
  'library.c',
  'math.c',
  'members.c',
  'methods.c',
  'numbers.c',
  'prelude.c',
  'record.c',
  'recovery.c',
  'repr.c',
  'scope.c',
  'statement.c',
  'strings.c',
  'table.c',
  'value.c',
)

embedded += custom_target(
  input: stdlib_sources,
  output: 'stdlib_text.c',
  command: embed + ['STANDARD_LIBRARY', '--under', meson.project_source_root() / 'stdlib', '@INPUT@'],
)
foreach name : ['numbers', 'complex', 'memory', 'cuda']
  embedded += custom_target(
    input: 'prelude' / name + '.py',
    output: 'prelude_' + name + '.c',
    command: embed + ['PRELUDE_' + name.to_upper(), '@INPUT@'],
  )
endforeach
