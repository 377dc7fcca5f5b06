# The package is laid out in the build folder as it is in a wheel.
package_dir = wheel ? python.get_install_dir(pure: false) / 'ndt' : ''

# The extension also holds the command, which the wheel's launcher runs.
core = shared_module(
  '_core',
  core_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  include_directories: binding_includes,
  link_with: binding,
  link_whole: command_objects,
  link_args: core_link_args,
  link_depends: core_symbols,
  dependencies: [ndtc_internal_dep, python_headers],
  gnu_symbol_visibility: 'hidden',
  install: wheel,
  install_dir: package_dir,
)

op_lists = custom_target(
  input: [language_names, stdlib_sources],
  output: ['_ops.py', '_ops.pyi', '_blas.pyi', 'scoped.pyi', 'tiles.pyi'],
  command: [python, files('../describe_ops.py'), '@OUTPUT@', '@INPUT@'],
  build_by_default: true,
  install: wheel,
  install_dir: package_dir,
)

custom_target(
  input: [language_names, op_lists[0], '_builtins.pyi', '../../transpiler/eval/prelude/cuda.py'],
  output: ['_shared.pyi', '_language.pyi', 'cuda.pyi'],
  command: [python, '-B', files('../describe_language.py'), '@INPUT@', '@OUTPUT@'],
  depend_files: '../describe_ops.py',
  build_by_default: true,
  install: wheel,
  install_dir: package_dir,
)

foreach name : [
  '__init__.py',
  '_builtins.pyi',
  '_capture.py',
  '_core.pyi',
  '_dialect.py',
  '_errors.py',
  '_functions.py',
  '_gpu.py',
  '_groups.py',
  '_inspect.py',
  '_interpret.py',
  '_language.py',
  '_library.py',
  '_live.py',
  '_loading.py',
  '_numbers.py',
  '_products.py',
  '_scalars.py',
  '_source.py',
  '_specialize.py',
  '_values.py',
  'blas.py',
  'cuda.py',
  'halo.py',
  'linalg.py',
  'ops.py',
  'py.typed',
  'random.py',
  'scoped.py',
  'tiles.py',
]
  import('fs').copyfile(name, install: wheel, install_dir: package_dir)
endforeach
