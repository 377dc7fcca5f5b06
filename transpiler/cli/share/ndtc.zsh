#compdef ndtc

local -a archs=(native x86-64 x86-64-v2 x86-64-v3 x86-64-v4 armv8-a armv9-a sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120)
local -a commands=(
  'check:parse and type-check' 'emit:print the C or CUDA' 'build:build a shared library' 'run:call a function'
  'bench:time a function' 'warm:precompile into the cache' 'bundle:precompile into a folder'
  'cache:show or empty the cache' 'doctor:show the compilers, CPU and GPU'
)
local -a specs=('(- *)--help[show the usage]' '(- *)--version[show the version]' '1:command:{_describe command commands}')
local arch='--arch=[CPU or GPU to build for]:architecture:{compadd -a archs}'
local output='-o+[where to write]:directory:_files -/' depfile='--depfile=[list the files read]:file:_files'
local kernel='kernel file:_files -g "*.py(-.)"' command i

# Options may stand before the command.
for ((i = 2; i < CURRENT; i++)); do
  case $words[i] in
  --(target|arch|save|axis|bind|depfile|dtype|layout|used) | -[Ioj]) ((i++)) ;;
  [^-]*) command=$words[i] && break ;;
  esac
done

case $command in
check) specs+=("*:$kernel") ;;
emit) specs+=("2:$kernel" "(--ir)$output" '(-o)--ir[print the typed form]') ;;
build) specs+=("2:$kernel" $output $depfile '--bind=[build an extension]:language:(python)') ;;
run | bench)
  specs+=("2:kernel file:{_alternative 'files:$kernel' 'library:standard library:(ndt.ops)'}" '3:function: '
    '*:argument:_files -g "*.npy(-.)"' '*--axis=[axes of a reduction]:axes: ' '--scan[scan, in place of reducing]')
  [[ $command == run ]] &&
    specs+=('*--save=[store a parameter or the result]:NAME=FILE.npy:{compset -P 1 "*=" && _files -g "*.npy(-.)"}')
  ;;
warm | bundle)
  specs+=("*:op or $kernel" '-j+[compilers to run at once]:number: '
    '*--dtype=[only these dtypes]:dtype:_sequence compadd - bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64'
    '*--layout=[only these layouts]:layout:_sequence compadd - contiguous broadcast transposed strided')
  if [[ $command == bundle ]]; then
    specs+=($output $depfile '*--used=[add what a record names]:record:_files')
    arch="*--arch=[CPUs and GPUs to build for]:architecture:_sequence compadd - $archs"
  fi
  ;;
cache) specs+=('2:action:(dir list prune clear)') ;;
esac
[[ $command == (cache|doctor) ]] || specs+=(
  $arch '--target=[device to build for]:target:(cpu cuda)'
  '(--no-check)--check[keep the run-time checks, which is the default]' '(--check)--no-check[drop the run-time checks]'
  '--strict-fp[do not fuse multiplies and adds]' '-g[show Python lines in debuggers]'
  '*-I+[look here too for imports]:directory:_files -/' '-v[show compiler commands and cache hits]'
)

_arguments -S $specs
