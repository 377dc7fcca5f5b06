// Finds the compiled loop for an op's instance, kind of loop, device and dtypes in memory. A loop that is not yet
// listed is requested from a supplier, which is a bundle or the compiler. After its first use, finding it takes one
// short list walk.
#include "runtime/module/module.h"

#include <stdio.h>
#include <string.h>

static ndt_status refuse_loop(const ndt_op *op, int kind, const ndt_job *job) {
    if (ndt_loop_form(kind) == NDT_MULTIPLIES)
        return NDT_FAIL(NDT_ERROR_MODULE,
                        "a built module holds no products that end in '%s', so load '%s' from a bundle, or its source "
                        "with libndtc",
                        op->info->name, op->module->info.name);
    char dtypes[16 * NDT_MOST_OPERANDS], *end = dtypes;
    for (int k = 0; k < job->count; k++) {
        const char *joint = k ? ", " : "";
        if (k == job->input_count) joint = " to ";
        end += sprintf(end, "%s%s", joint, ndt_dtypes[job->dtypes[k]].name);
    }
    return NDT_FAIL(NDT_ERROR_MODULE, "module '%s' has no kernel for %s on the %s; %s, or load its source with libndtc",
                    op->module->info.name, dtypes, ndt_device_name(job->device),
                    op->module->info.device == job->device ? "convert the operands to the op's own dtypes"
                                                           : "build it for that device");
}

// `loop` is the listed one, or NULL.
static ndt_status begin_to_use(const ndt_op *op, int instance, int kind, const ndt_job *job, const ndt_loop **loop) {
    ndt_module *module = op->module;
    ndt_part part = {.name = op->info->name, .operand_count = job->count, .instance = instance, .kind = kind};
    memcpy(part.dtypes, job->dtypes, (size_t)job->count);
    NDT_TRY(ndt_record_part(job->device, module->info.name, op->info, &part));
    if (!*loop && module->supplier)
        NDT_TRY(module->is_library ? ndt_add_library_part(module, &part, job->device)
                                   : ndt_add_part(module, module, &part, job->device));
    if (!(*loop = ndt_listed_loop(op, instance, kind, job))) return refuse_loop(op, kind, job);
    ((ndt_loop *)*loop)->has_run = true;
    return NDT_OK;
}

ndt_status ndt_find_loop(const ndt_op *op, int instance, int kind, const ndt_job *job, double size,
                         const ndt_loop **loop) {
    *loop = ndt_listed_loop(op, instance, kind, job);
    if (!*loop || !(*loop)->has_run) NDT_TRY(begin_to_use(op, instance, kind, job, loop));
    ndt_stand_in *stand_in = (*loop)->stand_in;
    ndt_module *faster = stand_in ? stand_in->count_call(stand_in, size) : NULL;
    if (!faster) return NDT_OK;
    ndt_list_parts(op->module, faster);
    *loop = ndt_listed_loop(op, instance, kind, job);
    return NDT_OK;
}
