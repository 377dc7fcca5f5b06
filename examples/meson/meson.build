# With ndtc on the PATH:
#
#     meson setup build [-Darch=x86-64-v3] && meson compile -C build && build/host
project('smooth', 'c', meson_version: '>=1.0.0')

ndtc = find_program('ndtc')

# The library comes first, since the depfile's rule is for it.
kernels = custom_target(
  input: 'kernels.py',
  output: ['libkernels.so', 'kernels.h'],
  depfile: 'kernels.d',
  command: [ndtc, 'build', '@INPUT@', '-o', '@OUTDIR@', '--depfile', '@DEPFILE@', '--arch', get_option('arch')],
)

executable('host', 'host.c', kernels[1], link_with: kernels[0])
