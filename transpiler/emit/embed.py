"""Write files as a C string and its size: embed.py OUTPUT NAME [--under FOLDER] FILE...

With --under, each file comes after its path from that folder, as a file of the package ndt, and both end in a NUL.
"""

import sys
from pathlib import Path

output, name, *files = sys.argv[1:]
if files[:1] == ["--under"]:
    folder, *paths = (Path(file).resolve() for file in files[1:])
    data = b"".join(f"ndt/{path.relative_to(folder)}\0".encode() + path.read_bytes() + b"\0" for path in paths)
else:
    data = b"\n".join(Path(file).read_bytes() for file in files)
text = "".join(f"\\{byte:o}" for byte in data)
Path(output).write_text(f'const char {name}[] = "{text}";\nconst unsigned {name}_SIZE = {len(data)};\n')
