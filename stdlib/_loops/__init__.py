"""The loops that the compiler sets an op in: one for each class of layout, on each device.

Each takes the op, the dtypes in memory of its inputs and outputs as INS and OUTS, and libndt's plan. An @elementwise
function comes as F, and a @reduction as the namespace R that reducer.py describes. Passing an element to either
converts it, and so does storing a result.
"""
