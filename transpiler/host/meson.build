compiler_sources += files('background.c', 'library.c', 'load.c', 'ndtc.c', 'run.c', 'tuner.c')
