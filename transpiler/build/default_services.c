// The services of a CUDA module that stands alone, compiled once. The compiler holds the result and links it into such
// a module, since compiling their text would take most of a small module's build.
#include "runtime/device/alone.h"

const ndt_gpu_services *const ndt_default_gpu = &ndt_own_services;
