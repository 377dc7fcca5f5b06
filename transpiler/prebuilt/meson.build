compiler_sources += files(
  'careful.c',
  'file.c',
  'folds.c',
  'map.c',
  'parts.c',
  'product.c',
  'reduce.c',
  'scan.c',
  'spread.c',
  'team.c',
  'tiles.c',
)

# The levels of CPU that the prebuilt library is compiled for, best first.
prebuilt_levels = host_machine.cpu_family() == 'aarch64' ? ['armv8-a'] : ['x86-64-v4', 'x86-64-v3', 'x86-64']
prebuilt_dir = get_option('libdir') / 'ndt/prebuilt'
configure_file(
  output: 'places.h',
  configuration: {
    'PREBUILT_LEVELS': '"@0@"'.format('", "'.join(prebuilt_levels)),
    'INSTALLED_PREBUILT': '"@0@"'.format('..' / prebuilt_dir),
  },
)

# A prebuilt library is used only if it was made from the same sources as the walks that call it.
library_identity = custom_target(
  input: [stdlib_sources, support_of_both, abi_header, files('../../runtime/abi/plan.h', '../../runtime/abi/step.h')],
  output: 'library_identity.c',
  command: [find_program('python3'), files('../build/identify.py'), '@OUTPUT@', 'LIBRARY_IDENTITY', '@INPUT@'],
)
embedded += library_identity
