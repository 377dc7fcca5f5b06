from ndt import Array2, f32, i32, kernel, prange


@kernel
def mandelbrot(counts: Array2[i32], left: f32, top: f32, pixel: f32, limit: i32) -> None:
    for i in prange(counts.shape[0]):
        for j in prange(counts.shape[1]):
            cx, cy = left + f32(j) * pixel, top + f32(i) * pixel
            x, y = f32(0), f32(0)
            count: i32 = 0
            while count < limit and x * x + y * y <= 4:
                x, y = x * x - y * y + cx, 2 * x * y + cy
                count += 1
            counts[i, j] = count
