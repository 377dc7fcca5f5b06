"""Downloads the source archive that each wrap file names, with pip, unless it is here and intact."""

import configparser
import hashlib
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def is_intact(archive: Path, digest: str) -> bool:
    return archive.is_file() and hashlib.sha256(archive.read_bytes()).hexdigest() == digest


for wrap in sorted(HERE.glob("*.wrap")):
    fields = configparser.ConfigParser()
    fields.read(wrap)
    name, digest = fields["wrap-file"]["source_filename"], fields["wrap-file"]["source_hash"]
    archive = HERE / "packagefiles" / name
    if is_intact(archive, digest):
        continue
    if "--check" in sys.argv:
        sys.exit(1)
    archive.unlink(missing_ok=True)
    wanted = f"{wrap.stem}=={name.rpartition('-')[2].removesuffix('.tar.gz')}"
    options = [
        "--disable-pip-version-check",
        "--quiet",
        "--no-deps",
        "--no-binary",
        wrap.stem,
        "--dest",
        archive.parent,
    ]
    if subprocess.run([sys.executable, "-m", "pip", "download", *options, wanted]).returncode:
        sys.exit(f"pip could not download {wanted}")
    if not is_intact(archive, digest):
        sys.exit(f"{name} does not match the hash in {wrap.name}")
