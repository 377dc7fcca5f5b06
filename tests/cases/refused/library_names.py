from ndt.ops import Real  # refused: has no name 'Real'
from ndt.ops import elementwise  # refused: has no name 'elementwise'
from ndt.ops import NOWHERE  # refused: has no name 'NOWHERE'
