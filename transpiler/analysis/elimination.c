// Implements elimination.h. Equations are used first, to substitute variables away. Each remaining variable then goes
// by Fourier-Motzkin elimination, which adds each of its lower bounds to each of its upper bounds.
#include "analysis/elimination.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : llabs(a);
}

static void copy_row(const Matrix *m, Row *to, const Row *from) {
    memmove(to->factors, from->factors, sizeof *to->factors * (size_t)m->columns);
    to->is_equation = from->is_equation;
}

static void drop_row(Matrix *m, int row) {
    copy_row(m, &m->rows[row], &m->rows[--m->count]);
}

// Sets `to = a * to + b * from`. A row whose factors grow too large is cleared, so that it says nothing.
static void combine(const Matrix *m, Row *to, int64_t a, const Row *from, int64_t b) {
    for (int column = 0; column < m->columns; column++) {
        if (!to->factors[column] && !from->factors[column]) continue;
        __int128 sum = (__int128)a * to->factors[column] + (__int128)b * from->factors[column];
        to->factors[column] = (int64_t)sum;
        if (sum > -(INT64_MAX >> 2) && sum < INT64_MAX >> 2) continue;
        memset(to->factors, 0, sizeof *to->factors * (size_t)m->columns);
        return;
    }
}

typedef enum { ROW_STAYS, ROW_IS_TRUE, ROW_IS_FALSE } Outcome;

// Divides a row by the greatest common divisor of its factors. For an equation that is the GCD test. For an inequality
// it rounds the constant down, which tightens the bound.
static Outcome reduce(const Matrix *m, Row *row) {
    int64_t unit = 0, *constant = &row->factors[0];
    for (int column = 1; column < m->columns && unit != 1; column++)
        if (row->factors[column]) unit = common_divisor(row->factors[column], unit);
    if (!unit) {
        bool holds = row->is_equation ? !*constant : *constant >= 0;
        return holds ? ROW_IS_TRUE : ROW_IS_FALSE;
    }
    if (unit == 1) return ROW_STAYS;
    if (row->is_equation && *constant % unit) return ROW_IS_FALSE;
    *constant -= (*constant % unit + unit) % unit;
    for (int column = 0; column < m->columns; column++) row->factors[column] /= unit;
    return ROW_STAYS;
}

static bool are_opposite(const Matrix *m, const Row *a, const Row *b) {
    for (int column = 0; column < m->columns; column++)
        if (a->factors[column] != -b->factors[column]) return false;
    return true;
}

// Reduces the rows from `first` on, and drops those that another with the same factors makes needless. Two inequalities
// that leave one value become an equation.
static bool tidy(Matrix *m, int first) {
    m->comparisons += (int64_t)(m->count - first) * m->count;
    for (int i = m->count - 1; i >= first; i--) {
        Outcome outcome = reduce(m, &m->rows[i]);
        if (outcome == ROW_IS_FALSE) return false;
        if (outcome == ROW_IS_TRUE) drop_row(m, i);
    }

    for (int i = m->count - 1; i >= first && i > 0; i--) {
        const Row *row = &m->rows[i];
        for (Row *other = m->rows; other < row && !row->is_equation; other++) {
            if (other->is_equation) continue;
            if (are_opposite(m, row, other))
                other->is_equation = true;
            else if (memcmp(other->factors + 1, row->factors + 1, sizeof *row->factors * (size_t)(m->columns - 1)) != 0)
                continue;
            else if (row->factors[0] < other->factors[0])
                other->factors[0] = row->factors[0];
            drop_row(m, i);
            break;
        }
    }
    return true;
}

// Returns the column that may go and has the smallest factor in the row, or 0.
static int smallest_column(const Matrix *m, const Row *row, const bool *kept) {
    int best = 0;
    for (int column = 1; column < m->columns; column++)
        if (row->factors[column] && !(kept && kept[column]) &&
            (!best || llabs(row->factors[column]) < llabs(row->factors[best])))
            best = column;
    return best;
}

// Euclid's algorithm on the columns: each step changes a variable for another that takes the same integer values.
// Returns the one column that is left in the equation.
static int isolate(Matrix *m, const Row *equation, const bool *kept) {
    for (;;) {
        int pivot = smallest_column(m, equation, kept);
        bool is_alone = true;
        if (!pivot || llabs(equation->factors[pivot]) == 1) return pivot;
        for (int column = 1; column < m->columns; column++) {
            if (column == pivot || !equation->factors[column] || (kept && kept[column])) continue;
            int64_t times = equation->factors[column] / equation->factors[pivot];
            is_alone = false;
            for (Row *row = m->rows; row < m->rows + m->count; row++) {
                __int128 factor = row->factors[column] - (__int128)times * row->factors[pivot];
                row->factors[column] = (int64_t)factor;
                if (factor <= -(INT64_MAX >> 2) || factor >= INT64_MAX >> 2)
                    memset(row->factors, 0, sizeof row->factors);
            }
        }
        if (is_alone) return pivot;
    }
}

// Substitutes one variable away with each equation. Returns false on a contradiction.
static bool use_equations(Matrix *m, const bool *kept) {
    for (int i = 0; i < m->count; i++) {
        Row *equation = &m->rows[i];
        int pivot = equation->is_equation ? isolate(m, equation, kept) : 0;
        if (!pivot) continue;
        int64_t factor = equation->factors[pivot];
        for (Row *row = m->rows; row < m->rows + m->count; row++)
            if (row != equation && row->factors[pivot])
                combine(m, row, llabs(factor), equation, factor < 0 ? row->factors[pivot] : -row->factors[pivot]);
        drop_row(m, i);
        if (!tidy(m, 0)) return false;
        i = -1;
    }
    return true;
}

// Returns the column whose removal makes the fewest rows, or 0 if none is left.
static int cheapest_column(const Matrix *m, const bool *kept) {
    int best = 0, least = 0, signs[MOST_COLUMNS][2] = {0};
    for (const Row *row = m->rows; row < m->rows + m->count; row++)
        for (int column = 1; column < m->columns; column++)
            if (row->factors[column]) signs[column][row->factors[column] > 0]++;
    for (int column = 1; column < m->columns; column++) {
        int below = signs[column][0], above = signs[column][1], growth = below * above - below - above;
        if (below + above && !(kept && kept[column]) && (!best || growth < least)) best = column, least = growth;
    }
    return best;
}

bool eliminate(Matrix *m, const bool *kept) {
    if (!tidy(m, 0) || !use_equations(m, kept)) return false;
    for (int column; (column = cheapest_column(m, kept));) {
        int count = m->count;
        for (const Row *low = m->rows; low < m->rows + count; low++)
            for (const Row *high = m->rows; low->factors[column] > 0 && high < m->rows + count; high++) {
                if (high->factors[column] >= 0 || m->count == MOST_ROWS) continue;
                Row *sum = &m->rows[m->count++];
                copy_row(m, sum, low);
                combine(m, sum, -high->factors[column], high, low->factors[column]);
            }

        if (!tidy(m, count)) return false;
        for (int i = m->count - 1; i >= 0; i--)
            if (m->rows[i].factors[column]) drop_row(m, i);
        if (!use_equations(m, kept)) return false;
    }
    return true;
}

bool follows_from(const Matrix *m, const Row *row, Matrix *spare) {
    for (int sign = 1; sign >= (row->is_equation ? -1 : 1); sign -= 2) {
        spare->count = m->count;
        spare->columns = m->columns;
        for (int i = 0; i < m->count; i++) copy_row(m, &spare->rows[i], &m->rows[i]);
        Row *opposite = &spare->rows[spare->count++];
        opposite->is_equation = false;
        for (int column = 0; column < m->columns; column++)
            opposite->factors[column] = -sign * row->factors[column] - !column;
        if (eliminate(spare, NULL)) return false;
    }
    return true;
}

void drop_implied_rows(Matrix *m, Matrix *spare) {
    enum { MOST_TRIED = 48 };
    for (int i = m->count <= MOST_TRIED ? m->count - 1 : -1; i >= 0; i--) {
        Row row = m->rows[i];
        if (row.is_equation) continue;
        drop_row(m, i);
        if (follows_from(m, &row, spare)) continue;
        copy_row(m, &m->rows[m->count++], &m->rows[i]);
        m->rows[i] = row;
    }
}
