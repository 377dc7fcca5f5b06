# With -Dfuzzer=true these are libFuzzer's programs; otherwise they replay the files that they are given.
driver = get_option('fuzzer') ? declare_dependency(link_args: '-fsanitize=fuzzer') : declare_dependency(sources: 'replay.c')

executable('fuzz_npy', 'npy.c', dependencies: [driver, ndt_internal_dep])
executable(
  'fuzz_front',
  'front.c',
  link_args: ['-Wl,--wrap=file_read', '-Wl,--wrap=file_exists'],
  dependencies: [driver, ndtc_internal_dep],
)
