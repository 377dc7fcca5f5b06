# Completion of ndtc for fish.

# Whether COMMAND:COUNT matches a regular expression. The count is of the words so far that are not options.
function __ndtc_at
    set -l words
    set -l skips 1
    for word in (commandline -opc)
        if set -q skips[1]
            set skips
        else if contains -- $word --target --arch --save --axis --bind --depfile --dtype --layout --used -I -o -j
            set skips 1
        else if not string match -qr -- '^-[-a-zA-Z]' $word
            set -a words $word
        end
    end
    string match -qr -- "^($argv)\$" "$words[1]:"(count $words)
end

# Directories, and files with the suffix. fish's own helper lists every other file too.
function __ndtc_files
    set -l token (commandline -ct | string replace -r -- '^--[a-z]+=' '')
    set -l name (string match -r -- '^\w+=' $token)
    set token (string replace -r -- '^\w+=' '' $token)
    printf '%s\n' "$name"(complete -C "__ndtc_none $token" | string match -r -- "^.*(?:/|\.$argv)\$")
end

# The item after the last comma.
function __ndtc_list
    printf '%s\n' (commandline -ct | string replace -r -- '^--[a-z]+=' '' | string replace -r -- '[^,]*$' '')$argv
end

function __ndtc_for -a commands
    complete -c ndtc -n "__ndtc_at '($commands):.*'" $argv[2..]
end

complete -c ndtc -f
complete -c ndtc -l help -d 'Show the usage'
complete -c ndtc -l version -d 'Show the version'

__ndtc_for '' -a check -d 'Parse and type-check'
__ndtc_for '' -a emit -d 'Print the C or CUDA'
__ndtc_for '' -a build -d 'Build a shared library'
__ndtc_for '' -a run -d 'Call a function'
__ndtc_for '' -a bench -d 'Time a function'
__ndtc_for '' -a warm -d 'Precompile into the cache'
__ndtc_for '' -a bundle -d 'Precompile into a folder'
__ndtc_for '' -a cache -d 'Show or empty the cache'
__ndtc_for '' -a doctor -d 'Show the compilers, CPU and GPU'

complete -c ndtc -n '__ndtc_at cache:1' -a 'dir list prune clear'
complete -c ndtc -n '__ndtc_at "(check|warm|bundle):.*|(emit|build|run|bench):1"' -a '(__ndtc_files py)'
complete -c ndtc -n '__ndtc_at "(run|bench):1"' -a ndt.ops -d 'The standard library'
complete -c ndtc -n '__ndtc_at "(run|bench):([3-9]|..+)"' -a '(__ndtc_files npy)'

set -l single '|check|emit|build|run|bench|warm'
set -l all "$single|bundle"
set -l archs native x86-64 x86-64-v2 x86-64-v3 x86-64-v4 armv8-a armv9-a sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120
__ndtc_for $all -l target -xa 'cpu cuda' -d 'Device to build for'
__ndtc_for $single -l arch -xa "$archs" -d 'CPU or GPU to build for'
__ndtc_for bundle -l arch -xa "(__ndtc_list $archs)" -d 'CPUs and GPUs to build for'
__ndtc_for $all -l check -d 'Keep the run-time checks, which is the default'
__ndtc_for $all -l no-check -d 'Drop the run-time checks'
__ndtc_for $all -l strict-fp -d 'Do not fuse multiplies and adds'
__ndtc_for $all -s g -d 'Show Python lines in debuggers'
__ndtc_for $all -s I -xa '(__fish_complete_directories)' -d 'Look here too for imports'
__ndtc_for $all -s v -d 'Show compiler commands and cache hits'
__ndtc_for 'emit|build|bundle' -s o -xa '(__fish_complete_directories)' -d 'Where to write'
__ndtc_for emit -l ir -d 'Print the typed form'
__ndtc_for build -l bind -xa python -d 'Build an extension'
__ndtc_for 'build|bundle' -l depfile -rF -d 'List the files read'
__ndtc_for run -l save -xa '(__ndtc_files npy | string match "*=*")' -d 'Store a parameter or the result'
__ndtc_for 'run|bench' -l axis -x -d 'Axes of a reduction'
__ndtc_for 'run|bench' -l scan -d 'Scan, in place of reducing'
__ndtc_for 'warm|bundle' -l dtype -xa '(__ndtc_list bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64)' -d 'Only these dtypes'
__ndtc_for 'warm|bundle' -l layout -xa '(__ndtc_list contiguous broadcast transposed strided)' -d 'Only these layouts'
__ndtc_for 'warm|bundle' -s j -x -d 'Compilers to run at once'
__ndtc_for bundle -l used -rF -d 'Add what a record names'
