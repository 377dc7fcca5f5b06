// Systems of linear constraints on integers, solved by Fourier-Motzkin elimination.
//
// An equation is solved exactly, so `2a = 2b + 1` is seen to have no solution. Inequalities are combined as for real
// numbers and then tightened, so a system may be taken to have a solution when it has none, but never the reverse.
//
//     x >= 1,  y >= x + 2,  n >= y      with x and y eliminated, leaves      n >= 3
#ifndef NDTC_ELIMINATION_H
#define NDTC_ELIMINATION_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_COLUMNS = 96, MOST_ROWS = 640 };

// A row says that the sum of each factor times its column's variable is zero, or at least zero. Column 0 stands for 1.
typedef struct {
    int64_t factors[MOST_COLUMNS];
    bool is_equation;
} Row;

typedef struct {
    Row rows[MOST_ROWS];
    int count, columns;
    int64_t comparisons; // how often two rows have been compared since this was reset, which measures the time taken
} Matrix;

// Removes the columns that `kept` does not mark, or all if it is NULL. Returns false if the rows contradict each other.
bool eliminate(Matrix *matrix, const bool *kept);
// Whether the matrix, which must have room for one more, implies the row. It overwrites `spare`.
bool follows_from(const Matrix *matrix, const Row *row, Matrix *spare);
// Drops the inequalities that follow from the other rows, if there are few enough to try. It overwrites `spare`.
void drop_implied_rows(Matrix *matrix, Matrix *spare);

#endif
