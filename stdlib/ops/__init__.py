"""The ops that every program can call. A new one is a function in one of these files.

A file calls `ndt.exp` and the like by that name, since one that it imported would take an op's place here.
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
