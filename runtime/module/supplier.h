// A supplier is how libndt gets code that it lacks, without depending on the compiler. libndtc provides one that
// compiles the part, and a bundle provides one that looks the part up in its manifest.
#ifndef NDT_SUPPLIER_H
#define NDT_SUPPLIER_H

#include "runtime/abi/part.h"
#include "runtime/base/status.h"

typedef struct ndt_supplier {
    // Gives a module that holds the part, and perhaps others of the same file.
    ndt_status (*supply)(const struct ndt_supplier *self, const ndt_part *part, ndt_device device, ndt_module **module);
    void (*release)(struct ndt_supplier *self);
} ndt_supplier;

// A stand-in is prebuilt code for one part, which serves until its supplier has a faster one with the same results.
typedef struct ndt_stand_in {
    // Runs a loop on its plan. A kernel is called through the descriptor, as any other is.
    bool (*run)(const struct ndt_stand_in *self, void *plan);
    // Is told the size of each call before it runs, in elements or in a product's multiply-adds. It gives NULL, or once
    // a module that holds the faster part.
    ndt_module *(*count_call)(struct ndt_stand_in *self, double size);
} ndt_stand_in;

// As ndt_module_open, for a descriptor that is in memory already. `stand_in` may be NULL, and must outlive the module.
NDT_PRIVATE ndt_status ndt_module_adopt(const ndt_module_info *info, ndt_stand_in *stand_in, ndt_module **module);
// Keeps the OpenMP library that a shared object uses loaded for its idle threads, and working after a fork. Call it
// before the shared object is closed.
NDT_PRIVATE void ndt_adopt_threads(void *library);
// The module releases the supplier when it is closed.
NDT_PRIVATE void ndt_module_set_supplier(ndt_module *module, ndt_supplier *supplier);
NDT_PRIVATE const ndt_supplier *ndt_module_supplier(const ndt_module *module);
// Registers the function that opens the compiler's standard library, for when that is first needed.
NDT_PRIVATE void ndt_set_library(ndt_status (*open)(ndt_module **library));

#endif
