foreach header : ['parser.h', 'array.h', 'alloc.h', 'ts_assert.h']
  configure_file(input: 'core/lib/src' / header, output: header, copy: true)
endforeach
