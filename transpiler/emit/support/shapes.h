// Support code for operations on whole arrays: broadcasting, reshaping, and shapes in messages.

//: ndt_broadcast_length
NDT_INLINE int64_t ndt_broadcast_length(int64_t a, int64_t b) {
    return a == 1 ? b : a;
}

//: ndt_axes
// These are an array's lengths or its strides, with 1 for each axis that it lacks.
typedef struct {
    int64_t of[6];
} ndt_axes;

//: ndt_axes_of
NDT_INLINE ndt_axes ndt_axes_of(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f) {
    ndt_axes axes = {{a, b, c, d, e, f}};
    return axes;
}

//: ndt_can_reshape
// A view can take any shape that has a boundary between axes wherever the array's own axes do not run into one another.
NDT_INLINE bool ndt_can_reshape(ndt_axes shape, ndt_axes strides, ndt_axes wanted) {
    int64_t later = 1, next_stride = 0;
    bool fits = true;
    for (int axis = 5; axis >= 0; axis--) {
        if (shape.of[axis] == 1) continue;
        bool has_boundary = later == 1 || strides.of[axis] == next_stride;
        for (int64_t other = 5, size = 1; other >= 0; other--) has_boundary |= (size *= wanted.of[other]) == later;
        fits &= has_boundary;
        later *= shape.of[axis];
        next_stride = strides.of[axis] * shape.of[axis];
    }
    return fits || !later;
}

//: ndt_is_packed
NDT_INLINE bool ndt_is_packed(ndt_axes shape, ndt_axes strides) {
    int64_t later = 1;
    bool is_packed = true;
    for (int axis = 5; axis >= 0; later *= shape.of[axis--])
        is_packed &= shape.of[axis] == 1 || strides.of[axis] == later;
    return is_packed || !later;
}

//: ndt_offset_of
// Gives the offset of the element that comes at this position in C's order, or 1 if there is none.
NDT_INLINE int64_t ndt_offset_of(ndt_axes shape, ndt_axes strides, int64_t position) {
    int64_t offset = 0;
    for (int axis = 5; axis >= 0; axis--) {
        if (shape.of[axis] < 2) continue;
        offset += position % shape.of[axis] * strides.of[axis];
        position /= shape.of[axis];
    }
    return position ? 1 : offset;
}

//: ndt_bytes
typedef struct {
    uint64_t first, end;
} ndt_bytes;

//: ndt_bytes_of
NDT_INLINE ndt_bytes ndt_bytes_of(const void *data, int64_t size, ndt_axes shape, ndt_axes strides) {
    ndt_bytes bytes = {(uint64_t)data, (uint64_t)data + size};
    for (int axis = 0; axis < 6; axis++) {
        uint64_t reach = (uint64_t)(shape.of[axis] - 1) * strides.of[axis] * size;
        bytes.first += strides.of[axis] < 0 ? reach : 0;
        bytes.end += strides.of[axis] < 0 ? 0 : reach;
    }
    return bytes;
}

//: ndt_bytes_meet
NDT_INLINE bool ndt_bytes_meet(ndt_bytes a, ndt_bytes b) {
    return a.first < b.end && b.first < a.end;
}

//: ndt_pack_shape
// Gives one of the two words in which a shape reaches a message. Each length has six bits for its width plus one, and
// then its own bits. A length below 0 stands for an axis that the shape lacks.
NDT_INLINE int64_t ndt_pack_shape(int64_t word, int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f) {
    ndt_axes shape = ndt_axes_of(a, b, c, d, e, f);
    uint64_t low = 0, high = 0;
    for (int axis = 5; axis >= 0; axis--) {
        int width = 0;
        while (shape.of[axis] > 0 && width < 56 && shape.of[axis] >> width) width++;
        if (shape.of[axis] < 0) continue;
        high = high << (width + 6) | low >> (58 - width);
        low = low << (width + 6) | (uint64_t)shape.of[axis] << 6 | (uint64_t)(width + 1);
    }
    return (int64_t)(word ? high : low);
}
