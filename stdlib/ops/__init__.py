"""The standard library's ops, which every program can call. A new op is one decorated function in one of these files.

The files call `ndt.exp` and the like by that full name. An imported `exp` would be exported from here too, and would
take the place of the op of that name. To build one op's loop, the compiler reads only the file that has its `def`.
"""

from ndt.ops.activations import *
from ndt.ops.arithmetic import *
from ndt.ops.bitwise import *
from ndt.ops.blas import *
from ndt.ops.elementary import *
from ndt.ops.fused import *
from ndt.ops.halo import *
from ndt.ops.logic import *
from ndt.ops.making import *
from ndt.ops.random import *
from ndt.ops.reductions import *
from ndt.ops.searching import *
from ndt.ops.statistics import *
