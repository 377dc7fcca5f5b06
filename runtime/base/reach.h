// Tells whether a sum of steps, each taken a bounded number of times, can land in an interval. That is a bounded linear
// Diophantine problem, which this solves by a depth-first search that common divisors prune. For example, up to 2 steps
// of 40 and up to 3 of 4 can reach 48, but nothing from 16 to 39.
//
// libndt finds out this way whether two views alias. The compiler also copies the pieces that start with `//:` into
// generated code, for a module's own test of its arguments.
#ifndef NDT_REACH_H
#define NDT_REACH_H

#include <stdbool.h>
#include <stdint.h>

#define NDT_SELDOM static inline

//: ndt_sum
typedef struct {
    struct {
        int64_t step, most; // it adds up to `most` steps
    } terms[32];            // largest step first
    int count, tries;
} ndt_sum;

//: ndt_add_term
NDT_SELDOM void ndt_add_term(ndt_sum *sum, int64_t step, int64_t most) {
    int at = sum->count++;
    for (; at && sum->terms[at - 1].step < step; at--) sum->terms[at] = sum->terms[at - 1];
    sum->terms[at].step = step;
    sum->terms[at].most = most;
}

//: ndt_common_divisor
NDT_SELDOM int64_t ndt_common_divisor(int64_t a, int64_t b) {
    return b ? ndt_common_divisor(b, a % b) : a;
}

//: ndt_can_reach
// Whether the terms from `first` on can add up to something from `low` to `high`. A very long search ends with a yes.
NDT_SELDOM bool ndt_can_reach(ndt_sum *sum, int first, int64_t low, int64_t high) {
    if (high < 0) return false;
    if (low <= 0) return true;
    if (first == sum->count || !sum->terms[first].step) return false;
    int64_t step = sum->terms[first].step, most = 0, rest = 0, unit = step;
    for (; first < sum->count && sum->terms[first].step == step; first++) most += sum->terms[first].most;
    for (int i = first; i < sum->count; i++) {
        rest += sum->terms[i].step * sum->terms[i].most;
        unit = ndt_common_divisor(unit, sum->terms[i].step);
    }
    if (high / unit * unit < low) return false;
    for (int64_t times = high / step < most ? high / step : most; times >= 0 && times * step + rest >= low; times--)
        if (++sum->tries > 100000 || ndt_can_reach(sum, first, low - times * step, high - times * step)) return true;
    return false;
}

//: ndt_has_solution
// The larger terms add up only to multiples of their common divisor. If the smaller ones cannot bridge the gap from any
// of those, long axes need no search.
NDT_SELDOM bool ndt_has_solution(ndt_sum *sum, int64_t low, int64_t high) {
    enum { FEW_MULTIPLES = 16 };
    int64_t unit = 0, rest = 0;
    sum->tries = 0;
    for (int i = 0; i < sum->count; i++) rest += sum->terms[i].step * sum->terms[i].most;
    for (int i = 0; i < sum->count && sum->terms[i].step; i++) {
        unit = ndt_common_divisor(unit, sum->terms[i].step);
        rest -= sum->terms[i].step * sum->terms[i].most;
        bool may = rest / unit > FEW_MULTIPLES;
        for (int64_t taken = high / unit * unit; !may && taken >= 0 && taken + rest >= low; taken -= unit)
            may = ndt_can_reach(sum, i + 1, low - taken, high - taken);
        if (!may) return false;
    }
    sum->tries = 0;
    return ndt_can_reach(sum, 0, low, high);
}

#endif
