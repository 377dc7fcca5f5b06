compiler_sources += files(
  'emit.c',
  'exports.c',
  'expression.c',
  'interface.c',
  'launches.c',
  'names.c',
  'python.c',
  'statement.c',
  'support.c',
)

# The list that a file is in says which side of a CUDA module can hold its code.
support_of_both = files(
  'support/arcs.h',
  'support/atomics.h',
  'support/core.h',
  'support/cuda/barriers.h',
  'support/cuda/dialects.h',
  'support/cuda/lanes.h',
  'support/cuda/plans.h',
  'support/divisors.h',
  'support/erf.h',
  'support/exponential.h',
  'support/failures.h',
  'support/fused.h',
  'support/logarithm.h',
  'support/memory.h',
  'support/numbers.h',
  'support/pairs.h',
  'support/power.h',
  'support/shapes.h',
  'support/text.h',
  'support/trigonometric.h',
)
support_of_device = files('support/cuda/device.cuh', 'support/cuda/grid.cuh', 'support/cuda/reduce.cuh')
support_of_host = files(
  'support/chunks.h',
  'support/cuda/host.h',
  'support/heap.h',
  'support/hosts.h',
  'support/messages.h',
  'support/overlap.h',
  'support/threads.h',
  '../../runtime/base/cpu_features.h',
  '../../runtime/base/heap.h',
  '../../runtime/base/reach.h',
  '../../runtime/base/stack.h',
  '../../runtime/device/alone.h',
  '../../runtime/device/driver.h',
  '../../runtime/device/faults.h',
  '../../runtime/device/kernels.h',
)
embedded += [
  custom_target(input: support_of_both, output: 'support_text.c', command: embed + ['SUPPORT_TEXT', '@INPUT@']),
  custom_target(input: support_of_device, output: 'device_text.c', command: embed + ['DEVICE_SUPPORT_TEXT', '@INPUT@']),
  custom_target(input: support_of_host, output: 'host_text.c', command: embed + ['HOST_SUPPORT_TEXT', '@INPUT@']),
  custom_target(input: abi_header, output: 'abi_text.c', command: embed + ['ABI_TEXT', '@INPUT@']),
]
