#include "kernels.h"

#include <array>
#include <cstdio>

template <std::size_t N> static ndt_const_array1_f32 view(const std::array<float, N> &values) {
    return {values.data(), {N}, {1}};
}

template <std::size_t N> static ndt_array1_f32 view(std::array<float, N> &values) {
    return {values.data(), {N}, {1}};
}

int main() {
    const std::array<float, 6> x{0, 8, 0, 16, 32, 8};
    std::array<float, 4> out{};
    if (kernels_smooth(view(x), view(out))) {
        std::fprintf(stderr, "host: %s\n", ndt_kernels_error());
        return 1;
    }
    for (float value : out) std::printf("%g\n", value);
}
