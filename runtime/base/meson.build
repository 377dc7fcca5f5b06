table_sources += files('cpu.c', 'partial.c')
runtime_sources += files('lock.c', 'memory.c', 'status.c', 'threads.c')
