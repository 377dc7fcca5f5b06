# The prebuilt library: the standard library's steps and kernels, as one shared object for each level of CPU.
# transpiler/prebuilt/prebuilt.h says how it is used.
wants_prebuilt = get_option('prebuilt').require(
  meson.can_run_host_binaries(),
  error_message: 'its source is written by a program that the build compiles and runs',
)
if not wants_prebuilt.allowed()
  subdir_done()
endif

generate = executable('generate', 'generate.c', dependencies: ndtc_internal_dep)
batch_count = 8
batch_list = ''
foreach batch : range(batch_count)
  batch_list += 'X(@0@)'.format(batch)
endforeach

# These come after the user's own flags, since the library gives the tuned loops' bits only with them. A step's rows are
# short, so a second vector loop for their ends would mostly lengthen the build.
step_flags = ['-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-fno-strict-aliasing', '-fopenmp-simd']
step_flags += ['-fno-sanitize=all', '-g0', '-w', '-falign-functions=16']
step_flags += cc.get_supported_arguments(
  '-fno-profile-arcs',
  '-mprefer-vector-width=512',
  '--param=max-rtl-if-conversion-insns=1',
  '--param=vect-epilogues-nomask=0',
)

foreach level : prebuilt_levels
  sources = []
  foreach batch : range(batch_count)
    sources += custom_target(
      output: '@0@-@1@.c'.format(level, batch),
      command: [generate, '@OUTPUT@', level, batch.to_string(), batch_count.to_string()],
    )
  endforeach
  shared_module(
    level,
    sources,
    'table.c',
    library_identity,
    name_prefix: '',
    # Few CPUs are left that have only the lowest level of x86-64, so that one is built for a quick install.
    c_args: ['-march=' + level, level == 'x86-64' ? '-O1' : '-O2', '-DBATCHES(X)=' + batch_list, step_flags],
    link_args: '-Wl,-Bsymbolic',
    dependencies: [ndtc_internal_dep.partial_dependency(includes: true), system_deps],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: wheel ? python.get_install_dir(pure: false) / 'ndt/prebuilt' : prebuilt_dir,
  )
endforeach
