"""Where the benchmarks' sources are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parent.parent
EXAMPLES = ROOT / "examples"
KERNELS = PACKAGE / "kernels"
PEERS = PACKAGE / "peers"
