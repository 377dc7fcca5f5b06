if wheel
  subdir_done()
endif

# Each row is a template, the name that `man` or the shell looks for, and where it looks.
foreach row : [
  ['ndtc.1.in', 'ndtc.1', get_option('mandir') / 'man1'],
  ['ndtc.bash.in', 'ndtc', get_option('datadir') / 'bash-completion/completions'],
  ['ndtc.zsh.in', '_ndtc', get_option('datadir') / 'zsh/site-functions'],
  ['ndtc.fish.in', 'ndtc.fish', get_option('datadir') / 'fish/vendor_completions.d'],
]
  custom_target(
    row[0].replace('.in', ''),
    input: row[0],
    output: row[1],
    command: fill_from_cli_table,
    depend_files: cli_table,
    install: true,
    install_dir: row[2],
    install_tag: row[1] == 'ndtc.1' ? 'man' : 'runtime',
  )
endforeach
