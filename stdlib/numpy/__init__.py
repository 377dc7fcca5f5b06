"""NumPy in a kernel. `import numpy` gives this package, and its names are also those of `ndt`.

Each function is written out where it is called (check/expansion.c), so its constants and tuples are known at compile
time, and its loops are fused with the caller's. The primitives of ndt._arrays are listed in eval/arrays.c.
"""

from math import e, inf, nan, pi

from ndt._arrays import ndarray
from ndt.numpy import linalg, typing
from ndt.numpy._counting import *
from ndt.numpy._dtypes import *
from ndt.numpy._elementwise import *
from ndt.numpy._indexing import *
from ndt.numpy._joining import *
from ndt.numpy._making import *
from ndt.numpy._making import _indices as indices
from ndt.numpy._products import *
from ndt.numpy._reductions import *
from ndt.numpy._scans import *
from ndt.numpy._shapes import *

newaxis = None
