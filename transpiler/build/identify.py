"""Write a hash of some files as a C string: identify.py OUTPUT NAME FILE..."""

import hashlib
import sys
from pathlib import Path

output, name, *files = sys.argv[1:]
digest = hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()
Path(output).write_text(f'const char {name}[] = "{digest}";\n')
