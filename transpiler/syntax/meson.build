compiler_sources += files(
  'advice.c',
  'ast.c',
  'blocks.c',
  'decode.c',
  'expression.c',
  'heap.c',
  'layout.c',
  'literal.c',
  'parameters.c',
  'parse.c',
  'placement.c',
  'statement.c',
)
