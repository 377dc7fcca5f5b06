compiler_sources += files(
  'emit.c',
  'exports.c',
  'expression.c',
  'interface.c',
  'names.c',
  'python.c',
  'statement.c',
  'support.c',
)

support = files(
  'support/arcs.h',
  'support/atomics.h',
  'support/core.h',
  'support/cuda.cuh',
  'support/erf.h',
  'support/exponential.h',
  'support/failures.h',
  'support/failures.cuh',
  'support/hosts.h',
  'support/logarithm.h',
  'support/memory.h',
  'support/numbers.h',
  'support/overlap.h',
  'support/pairs.h',
  'support/power.h',
  'support/text.h',
  'support/threads.h',
  'support/trigonometric.h',
  '../../runtime/base/cpu_features.h',
  '../../runtime/base/reach.h',
  '../../runtime/base/stack.h',
)
embedded += [
  custom_target(input: support, output: 'support_text.c', command: embed + ['SUPPORT_TEXT', '@INPUT@']),
  custom_target(input: abi_header, output: 'abi_text.c', command: embed + ['ABI_TEXT', '@INPUT@']),
]
