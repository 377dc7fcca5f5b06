# This file builds the binding, which needs only libndt. core/ and ndt/ are built after the compiler.
wants_python = get_option('python').require(
  meson.can_run_host_binaries(),
  error_message: 'the package\'s stubs are written by a program that the build compiles and runs',
)
python = import('python').find_installation(required: wants_python, pure: false)
python_dep = python.found() ? python.dependency(version: '>=3.11', required: wants_python) : python
has_python = python_dep.found()
binding_object = []

if has_python
  python_headers = python_dep.partial_dependency(compile_args: true, includes: true).as_system()
  binding_includes = include_directories('binding')
  binding_sources = files(
    'binding/arguments.c',
    'binding/array.c',
    'binding/call.c',
    'binding/changes.c',
    'binding/code.c',
    'binding/errors.c',
    'binding/exchange.c',
    'binding/kernel.c',
    'binding/interpreter.c',
    'binding/lists.c',
    'binding/numbers.c',
    'binding/numpy.c',
    'binding/objects.c',
    'binding/ops.c',
    'binding/parse.c',
    'binding/reductions.c',
    'binding/streams.c',
    'binding/structs.c',
    'binding/torch.c',
  )
  binding_deps = [ndt_internal_dep.partial_dependency(includes: true, compile_args: true), python_headers]
  binding = static_library(
    'binding',
    binding_sources,
    'binding/extension.c',
    dependencies: binding_deps,
    gnu_symbol_visibility: 'hidden',
  )

  # `ndtc build --bind python` links this object into an extension, which any Python must be able to import. A build
  # with sanitizers, coverage or fuzzing therefore compiles it a second time without them.
  parts = [binding, libndt_objects]
  if get_option('b_sanitize') != 'none' or get_option('b_coverage') or get_option('fuzzer')
    parts = static_library(
      'plain-binding',
      [binding_sources, 'binding/extension.c', runtime_sources, table_sources],
      c_args: ['-fno-sanitize=all', '-O0', '-g0'] + cc.get_supported_arguments('-fno-profile-arcs'),
      dependencies: binding_deps,
      gnu_symbol_visibility: 'hidden',
    )
  endif
  joined = custom_target(
    input: parts,
    output: 'joined.o',
    command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,-S,-x,-u,ndt_python_start', '-o', '@OUTPUT@', '@INPUT@', ffi_flag],
  )
  # Every symbol but one is made local, since it could clash with one of the module's. An extension holds libffi, so the
  # object carries that licence notice.
  binding_object = custom_target(
    input: [joined, notices[0]],
    output: 'binding.o',
    command: [find_program('objcopy'), '--keep-global-symbol=ndt_python_start', '--discard-all', '--add-section', '.ndt.notice=@INPUT1@', '@INPUT0@', '@OUTPUT@'],
  )
endif

binding_text = custom_target(
  input: binding_object,
  output: 'binding_text.c',
  command: embed + ['PYTHON_BINDING'] + (has_python ? ['@INPUT@'] : []),
)
