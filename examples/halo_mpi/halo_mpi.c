// The heat equation on a plate that is split over MPI ranks in two dimensions. After `meson install`:
//
//     mpicc halo_mpi.c $(pkg-config --cflags --libs ndtc) -o halo_mpi
//     mpirun -n 4 ./halo_mpi kernels.py cpu 300 500 100 plate.npy
//
// The plate has the same bits for any number of ranks. With `cuda` each rank uses its first visible GPU, and messages
// pass through the host, so MPI need not know of CUDA.
#include <mpi.h>
#include <ndtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDES = 4, LONGEST = 1 << 15 }; // up, down, left and right, so side ^ 1 is the opposite one

typedef struct {
    int top, left, rows, columns;
} Patch;

typedef struct {
    int neighbour, offset, length; // the offset is in the buffer, which holds the sides in turn
    ndt_array *edge, *halo;        // the positions that are sent, and those that are received
} Side;

typedef struct {
    MPI_Comm grid;
    Side sides[SIDES];
    ndt_array *buffer, *sent, *received; // the last two are on the host
} Exchange;

static void check(ndt_status status) {
    if (!status) return;
    fprintf(stderr, "halo_mpi: %s\n", ndt_error_message());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static float *elements_of(const ndt_array *array) {
    return ndt_array_describe(array)->data;
}

static Patch patch_of(MPI_Comm grid, int rank, int rows, int columns) {
    int counts[2], periods[2], place[2];
    MPI_Cart_get(grid, 2, counts, periods, place);
    MPI_Cart_coords(grid, rank, 2, place);
    int top = rows * place[0] / counts[0], left = columns * place[1] / counts[1];
    return (Patch){top, left, rows * (place[0] + 1) / counts[0] - top, columns * (place[1] + 1) / counts[1] - left};
}

static ndt_array *positions(int first, int step, int count, ndt_device device) {
    ndt_array *array = NULL;
    ndt_target target = {NDT_I32, device};
    check(ndt_array_arange(ndt_int(first), ndt_int(first + (int64_t)step * count), ndt_int(step), target, &array));
    return array;
}

static Exchange open_exchange(MPI_Comm grid, Patch patch, ndt_device device) {
    Exchange e = {grid};
    int width = patch.columns + 2, length = 0;
    MPI_Cart_shift(grid, 0, 1, &e.sides[0].neighbour, &e.sides[1].neighbour);
    MPI_Cart_shift(grid, 1, 1, &e.sides[2].neighbour, &e.sides[3].neighbour);
    for (int k = 0; k < SIDES; k++) {
        Side *side = &e.sides[k];
        bool is_row = k < 2;
        int along = is_row ? 1 : width, across = is_row ? width : 1, depth = is_row ? patch.rows : patch.columns;
        int corner = width + 1 + (k % 2 ? (depth - 1) * across : 0);
        side->offset = length;
        length += side->length = side->neighbour == MPI_PROC_NULL ? 0 : is_row ? patch.columns : patch.rows;
        side->edge = positions(corner, along, side->length, device);
        side->halo = positions(corner + (k % 2 ? across : -across), along, side->length, device);
    }
    check(ndt_array_empty(NDT_DIMS(length), (ndt_target){NDT_F32, device}, &e.buffer));
    check(ndt_array_empty(NDT_DIMS(length), (ndt_target){NDT_F32, NDT_CPU}, &e.sent));
    check(ndt_array_empty(NDT_DIMS(length), (ndt_target){NDT_F32, NDT_CPU}, &e.received));
    return e;
}

static void close_exchange(const Exchange *e) {
    for (int k = 0; k < SIDES; k++) ndt_array_release(e->sides[k].edge), ndt_array_release(e->sides[k].halo);
    ndt_array_release(e->buffer), ndt_array_release(e->sent), ndt_array_release(e->received);
}

static void exchange(const Exchange *e, const ndt_array *u) {
    for (const Side *side = e->sides; side < e->sides + SIDES; side++)
        check(ndt_halo_pack_scalar(u, side->edge, e->buffer, side->offset, NULL));
    check(ndt_array_assign(e->sent, ndt_of(e->buffer), NULL)); // a copy from the GPU waits for it
    for (int k = 0; k < SIDES; k++) {
        const Side *to = &e->sides[k], *from = &e->sides[k ^ 1];
        MPI_Sendrecv(elements_of(e->sent) + to->offset, to->length, MPI_FLOAT, to->neighbour, k,
                     elements_of(e->received) + from->offset, from->length, MPI_FLOAT, from->neighbour, k, e->grid,
                     MPI_STATUS_IGNORE);
    }
    check(ndt_array_assign(e->buffer, ndt_of(e->received), NULL));
    for (const Side *side = e->sides; side < e->sides + SIDES; side++)
        check(ndt_halo_unpack_scalar(e->buffer, side->halo, u, side->offset, NULL));
}

// Gives the patch without its halo, on the host.
static ndt_array *simulate(MPI_Comm grid, Patch patch, const char *path, ndt_device device, int steps) {
    ndt_module *kernels = NULL;
    const ndt_function *start = NULL, *step = NULL;
    // Where a multiply and an add may fuse, a cell's bits could depend on its place in the patch.
    check(ndtc_load_file(path, device, NDTC_STRICT_FP, NULL, &kernels));
    check(ndt_module_find(kernels, "start", &start));
    check(ndt_module_find(kernels, "step", &step));

    ndt_array *u[2], *inner = NULL, *result = NULL;
    for (int k = 0; k < 2; k++)
        check(ndt_array_zeros(NDT_DIMS(patch.rows + 2, patch.columns + 2), (ndt_target){NDT_F32, device}, &u[k]));
    check(ndt_function_apply(start, (ndt_operand[]){ndt_of(u[0]), ndt_int(patch.top), ndt_int(patch.left)}, 3, NULL, 0,
                             NULL));
    Exchange e = open_exchange(grid, patch, device);
    for (int k = 0; k < steps; k++) {
        exchange(&e, u[k % 2]);
        check(ndt_function_apply(step, (ndt_operand[]){ndt_of(u[k % 2]), ndt_of(u[!(k % 2)]), ndt_real(0.2)}, 3, NULL,
                                 0, NULL));
    }
    check(ndt_array_index(u[steps % 2], (ndt_subscript[]){{NDT_SLICE, 1, -1, 1}, {NDT_SLICE, 1, -1, 1}}, 2, &inner));
    check(ndt_array_convert(inner, (ndt_target){NDT_F32, NDT_CPU}, &result));
    close_exchange(&e);
    ndt_array_release(inner), ndt_array_release(u[0]), ndt_array_release(u[1]);
    ndt_module_close(kernels);
    return result;
}

static void save_plate(MPI_Comm grid, int rows, int columns, const char *path) {
    int count = 0;
    ndt_array *plate = NULL;
    MPI_Comm_size(grid, &count);
    check(ndt_array_empty(NDT_DIMS(rows, columns), (ndt_target){NDT_F32, NDT_CPU}, &plate));
    for (int rank = 0; rank < count; rank++) {
        Patch patch = patch_of(grid, rank, rows, columns);
        MPI_Datatype block = MPI_DATATYPE_NULL;
        MPI_Type_vector(patch.rows, patch.columns, columns, MPI_FLOAT, &block);
        MPI_Type_commit(&block);
        MPI_Recv(elements_of(plate) + (ptrdiff_t)patch.top * columns + patch.left, 1, block, rank, SIDES, grid,
                 MPI_STATUS_IGNORE);
        MPI_Type_free(&block);
    }
    check(ndt_array_save(plate, path, NULL));
    ndt_array_release(plate);
}

// Or -1.
static int number_in(const char *text, int most) {
    char *end = NULL;
    long number = strtol(text, &end, 10);
    return end == text || *end || number < 0 || number > most ? -1 : (int)number;
}

int main(int argc, char **argv) {
    int rank = 0, count = 0, counts[2] = {0}, threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    MPI_Dims_create(count, 2, counts);
    bool is_whole = argc == 7 && (!strcmp(argv[2], "cpu") || !strcmp(argv[2], "cuda"));
    int rows = is_whole ? number_in(argv[3], LONGEST) : -1, columns = is_whole ? number_in(argv[4], LONGEST) : -1;
    int steps = is_whole ? number_in(argv[5], INT32_MAX) : -1;
    if (rows < counts[0] || columns < counts[1] || steps < 0) {
        if (!rank)
            fprintf(stderr,
                    "usage: halo_mpi KERNEL_FILE cpu|cuda ROWS COLUMNS STEPS OUTPUT.npy\n"
                    "On %d ranks the plate can be from %d x %d to %d x %d.\n",
                    count, counts[0], counts[1], LONGEST, LONGEST);
        MPI_Finalize();
        return 2;
    }
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 2, counts, (int[]){0, 0}, 0, &grid);
    ndtc_init();

    Patch patch = patch_of(grid, rank, rows, columns);
    ndt_array *result = simulate(grid, patch, argv[1], strcmp(argv[2], "cuda") ? NDT_CPU : NDT_CUDA, steps);
    MPI_Request sending = MPI_REQUEST_NULL;
    MPI_Isend(elements_of(result), patch.rows * patch.columns, MPI_FLOAT, 0, SIDES, grid, &sending);
    if (!rank) save_plate(grid, rows, columns, argv[6]);
    MPI_Wait(&sending, MPI_STATUS_IGNORE);
    ndt_array_release(result);
    MPI_Comm_free(&grid);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
