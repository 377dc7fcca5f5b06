// Times a call for the command bench, and prints the median, the spread and the bandwidth.
#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double time_calls(Invoke *invoke, void *call, int64_t times) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    invoke(call, times);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_duration(const char *label, double seconds, const char *after) {
    static const char *const units[] = {"s", "ms", "us", "ns"};
    int unit = 0;
    for (; unit < 3 && seconds < 1; unit++) seconds *= 1000;
    printf("%s%.4g %s%s", label, seconds, units[unit], after);
}

// Calls are timed in batches of a few milliseconds, so that neither the clock nor the wait for a device counts.
void report_timing(Invoke *invoke, void *call, double bytes) {
    enum { MOST_BATCHES = 101, FEWEST_BATCHES = 5 };
    double samples[MOST_BATCHES], spent = 0;
    int64_t batch = 1;
    int count = 0;
    invoke(call, 1);
    while (time_calls(invoke, call, batch) < 2e-3) batch *= 2;
    for (; count < MOST_BATCHES && (count < FEWEST_BATCHES || spent < 1); count++) {
        samples[count] = time_calls(invoke, call, batch) / (double)batch;
        spent += samples[count] * (double)batch;
    }
    qsort(samples, (size_t)count, sizeof *samples, by_size);
    print_duration("median     ", samples[count / 2], "");
    printf(" (%lld calls)\n", (long long)batch * count);
    print_duration("spread     ", samples[count / 10], "");
    print_duration(" to ", samples[count - 1 - count / 10], " (10th to 90th percentile)\n");
    printf("bandwidth  %.4g GB/s (each array counted once)\n", bytes / samples[count / 2] * 1e-9);
}
