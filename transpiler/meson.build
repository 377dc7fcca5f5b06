# Never the system's: its allocator is a global, which a host that uses it too would share. And syntax/ mends the faults
# of one version of the grammar.
tree_sitter = subproject('tree-sitter').get_variable('tree_sitter_dep')
grammar = subproject('tree-sitter-python').get_variable('tree_sitter_python_dep')
utf8proc = dependency('libutf8proc', static: true)
xxhash = dependency('libxxhash').partial_dependency(compile_args: true) # used as a header only

embed = [find_program('python3'), files('emit/embed.py'), '@OUTPUT@']
support = files(
  'emit/support/arcs.h',
  'emit/support/atomics.h',
  'emit/support/core.h',
  'emit/support/cuda.cuh',
  'emit/support/erf.h',
  'emit/support/exponential.h',
  'emit/support/failures.h',
  'emit/support/logarithm.h',
  'emit/support/memory.h',
  'emit/support/numbers.h',
  'emit/support/pairs.h',
  'emit/support/power.h',
  'emit/support/text.h',
  'emit/support/trigonometric.h',
)
embedded = [
  custom_target(input: support, output: 'support_text.c', command: embed + ['SUPPORT_TEXT', '@INPUT@']),
  custom_target(input: abi_header, output: 'abi_text.c', command: embed + ['ABI_TEXT', '@INPUT@']),
]
embedded += custom_target(
  input: stdlib_sources,
  output: 'stdlib_text.c',
  command: embed + ['STANDARD_LIBRARY', '--under', meson.project_source_root() / 'stdlib', '@INPUT@'],
)
foreach name : ['numbers', 'memory', 'cuda']
  embedded += custom_target(
    input: 'eval/prelude' / name + '.py',
    output: 'prelude_' + name + '.c',
    command: embed + ['PRELUDE_' + name.to_upper(), '@INPUT@'],
  )
endforeach

compiler_sources = files(
  'base/arena.c',
  'base/context.c',
  'base/diagnostics.c',
  'base/files.c',
  'base/numerals.c',
  'base/unicode.c',
  'syntax/advice.c',
  'syntax/ast.c',
  'syntax/blocks.c',
  'syntax/decode.c',
  'syntax/expression.c',
  'syntax/heap.c',
  'syntax/layout.c',
  'syntax/literal.c',
  'syntax/parameters.c',
  'syntax/parse.c',
  'syntax/placement.c',
  'syntax/statement.c',
  'eval/access.c',
  'eval/annotation.c',
  'eval/arithmetic.c',
  'eval/builtins.c',
  'eval/call.c',
  'eval/dialect.c',
  'eval/expression.c',
  'eval/format.c',
  'eval/generator.c',
  'eval/import.c',
  'eval/iterator.c',
  'eval/library.c',
  'eval/math.c',
  'eval/methods.c',
  'eval/numbers.c',
  'eval/prelude.c',
  'eval/record.c',
  'eval/recovery.c',
  'eval/repr.c',
  'eval/scope.c',
  'eval/statement.c',
  'eval/strings.c',
  'eval/table.c',
  'eval/value.c',
  'ir/bounds.c',
  'ir/build.c',
  'ir/cost.c',
  'ir/dump.c',
  'ir/effects.c',
  'ir/intrinsics.c',
  'ir/types.c',
  'ir/verify.c',
  'ir/walk.c',
  'check/access.c',
  'check/builtins.c',
  'check/call.c',
  'check/comprehension.c',
  'check/elementwise.c',
  'check/expression.c',
  'check/foreign.c',
  'check/generics.c',
  'check/halves.c',
  'check/instance.c',
  'check/intrinsics.c',
  'check/iterables.c',
  'check/locals.c',
  'check/loops.c',
  'check/memory.c',
  'check/numbers.c',
  'check/operand.c',
  'check/ops.c',
  'check/places.c',
  'check/program.c',
  'check/provided.c',
  'check/ptx.c',
  'check/reduction.c',
  'check/statement.c',
  'check/text.c',
  'check/vectors.c',
  'check/views.c',
  'lower/arithmetic.c',
  'lower/checks.c',
  'lower/convention.c',
  'lower/declare.c',
  'lower/exits.c',
  'lower/facts.c',
  'lower/grid.c',
  'lower/guard.c',
  'lower/inline.c',
  'lower/interleave.c',
  'lower/lanes.c',
  'lower/lower.c',
  'lower/nest.c',
  'lower/offload.c',
  'lower/predicate.c',
  'lower/prepare.c',
  'lower/ranges.c',
  'lower/residence.c',
  'lower/stack.c',
  'lower/sweep.c',
  'lower/threads.c',
  'lower/tidy.c',
  'lower/unrolling.c',
  'lower/vectorize.c',
  'lower/vectors.c',
  'lower/versions.c',
  'emit/emit.c',
  'emit/expression.c',
  'emit/interface.c',
  'emit/names.c',
  'emit/python.c',
  'emit/statement.c',
  'emit/support.c',
  'build/build.c',
  'build/cache.c',
  'build/compile.c',
  'build/front.c',
  'build/gpu_arch.c',
  'build/toolchain.c',
  'host/load.c',
  'host/ndtc.c',
  'host/run.c',
)

cli_sources = files(
  'cli/arguments.c',
  'cli/batches.c',
  'cli/bundle.c',
  'cli/bundle_files.c',
  'cli/compile.c',
  'cli/inspect.c',
  'cli/main.c',
  'cli/options.c',
  'cli/output.c',
  'cli/parts.c',
  'cli/product_parts.c',
  'cli/records.c',
  'cli/run.c',
  'cli/run_op.c',
  'cli/show.c',
  'cli/timing.c',
  'cli/warm.c',
)

# Only a sanitizer needs these tables: errors leave by longjmp, and a debugger has the debugging information.
no_unwind_tables = get_option('b_sanitize') == 'none' ? ['-fno-asynchronous-unwind-tables', '-fno-unwind-tables'] : []
libndtc_objects = static_library(
  'ndtc-internal',
  compiler_sources,
  embedded,
  c_args: no_unwind_tables,
  include_directories: 'include',
  dependencies: [ndt_internal_dep.partial_dependency(includes: true), tree_sitter, grammar, utf8proc, xxhash],
  gnu_symbol_visibility: 'hidden',
  override_options: get_option('optimization') in ['2', '3'] ? ['optimization=s'] : [], # every install holds it twice
)
identity = custom_target(
  input: [libndtc_objects.extract_all_objects(recursive: false), table_sources],
  output: 'identity.c',
  command: [find_program('python3'), files('build/identify.py'), '@OUTPUT@', '@INPUT@'],
)
ndtc_internal_dep = declare_dependency(
  sources: identity,
  link_with: libndtc_objects,
  include_directories: ['.', 'include'],
  dependencies: ndt_internal_dep,
)

if wheel
  subdir_done()
endif

libndtc = shared_library(
  'ndtc',
  table_sources,
  identity,
  link_whole: libndtc_objects,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'ndtc.map',
  dependencies: [ndt_dep, system_deps],
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
ndtc_dep = declare_dependency(link_with: libndtc, include_directories: 'include', dependencies: ndt_dep)

install_headers('include/ndtc.h')
import('pkgconfig').generate(libndtc, name: 'ndtc', description: 'Compiles ndt kernels in process', requires: 'ndt')
