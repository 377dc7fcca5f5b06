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

// The module releases the supplier when it is closed.
NDT_PRIVATE void ndt_module_set_supplier(ndt_module *module, ndt_supplier *supplier);
NDT_PRIVATE const ndt_supplier *ndt_module_supplier(const ndt_module *module);
// Registers the function that opens the compiler's standard library, for when that is first needed.
NDT_PRIVATE void ndt_set_library(ndt_status (*open)(ndt_module **library));

#endif
