// What each fuzz target offers to libFuzzer, or to replay.c. A target aborts when it sees a fault.
#ifndef NDT_FUZZ_TARGET_H
#define NDT_FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
