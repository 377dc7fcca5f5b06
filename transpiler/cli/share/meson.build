if wheel
  subdir_done()
endif

install_man('ndtc.1')

# Each shell loads a command's completion by the file's name.
data = get_option('datadir')
install_data('ndtc.bash', rename: 'ndtc', install_dir: data / 'bash-completion/completions')
install_data('ndtc.zsh', rename: '_ndtc', install_dir: data / 'zsh/site-functions')
install_data('ndtc.fish', install_dir: data / 'fish/vendor_completions.d')
