"""Write files as a C string: embed.py OUTPUT NAME FILE..."""

import sys
from pathlib import Path

output, name, *files = sys.argv[1:]
data = b"\n".join(Path(file).read_bytes() for file in files)
Path(output).write_text(f"const char {name}[] = {{{','.join(map(str, data))},0}};\n")
