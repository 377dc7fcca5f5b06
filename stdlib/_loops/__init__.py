"""The loops that run ops: one for each class of memory layout, on each device.

An op says only what happens to one element, or how two states combine. To run it on arrays, libndt's planner picks a
kind of loop (runtime/abi/loop.h), and the compiler instantiates the function of that name here:

    add(a, b) on contiguous f32    ->  cpu/map.py     rows[add, (f32, f32), (f32,), ...](plan)
    sum(x, axis=0) on the GPU      ->  cuda/reduce.py reduce_columns[R, (f32,), (f32,)](plan)

Each loop takes the op, the dtypes in memory of its inputs and outputs as INS and OUTS, and libndt's plan. An
@elementwise function comes as F, and a @reduction as the namespace R that reducer.py describes. Passing an element to
either converts it, and so does storing a result. Tuples and type parameters are resolved at compile time, so a loop
over a tuple is unrolled, and a test of a type parameter costs nothing.

These words are used throughout:

    place      a pointer to an element; `places` has one for each operand
    step       a stride, in elements
    dense      with a step of 1
    run        elements that are evenly spaced along one axis
    strip      some neighbouring columns, from top to bottom
    pack       the neighbouring elements that a GPU thread moves in one load or store
    state      a reduction's accumulator; `lift` makes one of an element, and folding adds elements to one
    split      one of the ranges that a result's elements are cut into, to be reduced in parallel and then merged
    spread     to map each element by its row's result, as softmax divides each by the sum
"""
