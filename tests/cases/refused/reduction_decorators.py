from ndt import f32, reduction


@reduction  # refused: needs an identity
def bare(a: f32, b: f32) -> f32:
    return a + b


@reduction(identity=0, inputs=2)  # refused: needs a map
def unmapped(a: f32, b: f32) -> f32:
    return a + b


@reduction(identity=0, map=3)  # refused: map must be a function
def mapped_by_a_number(a: f32, b: f32) -> f32:
    return a + b


@reduction(identity=0, after=abs)  # refused: both spread
def follows(a: f32, b: f32) -> f32:
    return a + b


@reduction(identity=0, doubt=abs)  # refused: careful
def only_doubts(a: f32, b: f32) -> f32:
    return a + b
