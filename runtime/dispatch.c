// Finds the code for an op, its dtypes, its device and its layout, and asks the compiler for what is missing.
#include "dtype.h"
#include "memory.h"
#include "module.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static ndt_status (*_Atomic open_library)(ndt_module **library);
static ndt_module *_Atomic library;

static ndt_op *op_named(const ndt_module *module, const char *name) {
    for (int i = 0; i < module->info.op_count; i++)
        if (!strcmp(module->ops[i].info->name, name)) return &module->ops[i];
    return NULL;
}

static void list_loops(const ndt_module *owner, const ndt_module *part) {
    for (int i = 0; i < part->info.loop_count; i++) {
        ndt_loop *loop = &part->loops[i];
        *loop = (ndt_loop){NULL, &part->info, &part->info.loops[i]};
        const ndt_op *op = op_named(owner, part->info.ops[loop->info->op].name);
        if (!op || loop->info->instance >= op->info->instance_count) continue;
        while (!atomic_compare_exchange_weak(&op->loops[loop->info->instance], &loop->next, loop)) continue;
    }
}

ndt_status ndt_prepare_ops(ndt_module *module) {
    const ndt_module_info *info = &module->info;
    module->ops = ndt_allocate((size_t)info->op_count * sizeof *module->ops);
    module->loops = ndt_allocate((size_t)info->loop_count * sizeof *module->loops);
    if (!module->ops || !module->loops) return NDT_ERROR_MEMORY;
    for (int i = 0; i < info->op_count; i++) {
        const ndt_op_info *op = &info->ops[i];
        if (op->input_count + op->option_count + op->output_count > NDT_MOST_OPERANDS)
            return NDT_FAIL(NDT_ERROR_MODULE, "the descriptor of '%s' is damaged", op->name);
        module->ops[i] = (ndt_op){module, op, ndt_allocate((size_t)op->instance_count * sizeof *module->ops->loops)};
        if (!module->ops[i].loops) return NDT_ERROR_MEMORY;
        if (info->reductions) module->ops[i].reduction = info->reductions[i];
    }
    list_loops(module, module);
    return NDT_OK;
}

// Threads that miss together each add the part, and the cache lets only one of them compile it.
static ndt_status add_part(ndt_module *module, const ndt_part *part, ndt_device device) {
    ndt_module *built = NULL;
    NDT_TRY(module->compiler->build(module->compiler, part, device, &built));
    list_loops(module, built);
    while (!atomic_compare_exchange_weak(&module->parts, &built->next_part, built)) continue;
    return NDT_OK;
}

// Shorter than a call of memcmp.
static bool has_dtypes(const ndt_loop *loop, const ndt_job *job) {
    int k = 0;
    while (k < job->count && loop->info->dtypes[k] == job->dtypes[k]) k++;
    return k == job->count;
}

static const ndt_loop *listed_loop(const ndt_op *op, int instance, int kind, const ndt_job *job) {
    const ndt_loop *loop = op->loops[instance];
    while (loop && (loop->info->kind != kind || loop->module->device != job->device || !has_dtypes(loop, job)))
        loop = loop->next;
    return loop;
}

ndt_status ndt_find_loop(const ndt_op *op, int instance, int kind, const ndt_job *job, const ndt_loop **loop) {
    if ((*loop = listed_loop(op, instance, kind, job))) return NDT_OK;
    ndt_part part = {op->info->name, job->count, instance, kind};
    memcpy(part.dtypes, job->dtypes, (size_t)job->count);
    if (op->module->compiler) NDT_TRY(add_part(op->module, &part, job->device));
    if ((*loop = listed_loop(op, instance, kind, job))) return NDT_OK;
    if (ndt_loop_form(kind) == NDT_MULTIPLIES)
        return NDT_FAIL(NDT_ERROR_MODULE,
                        "'%s' is compiled into a product on first use, so load the source of '%s' with libndtc",
                        op->info->name, op->module->info.name);
    char dtypes[8 * NDT_MOST_OPERANDS], *end = dtypes;
    for (int k = 0; k < job->count; k++)
        end += sprintf(end, "%s%s", k == job->input_count ? " to " : k ? ", " : "", ndt_dtypes[job->dtypes[k]].name);
    return NDT_FAIL(NDT_ERROR_MODULE, "module '%s' has no kernel for %s on the %s; %s, or load its source with libndtc",
                    op->module->info.name, dtypes, ndt_device_name(job->device),
                    op->module->info.device == job->device ? "convert the arrays to the op's own dtypes"
                                                           : "build it for that device");
}

ndt_status ndt_module_find_op(const ndt_module *module, const char *name, const ndt_op **op) {
    *op = NULL;
    NDT_NEED(module, "a module");
    NDT_NEED(name, "a name");
    *op = op_named(module, name);
    return *op ? NDT_OK : NDT_REFUSE("module '%s' has no op '%s'", module->info.name, name);
}

const ndt_op_info *ndt_op_describe(const ndt_op *op) {
    return op->info;
}

const ndt_reduction_info *ndt_op_describe_reduction(const ndt_op *op) {
    return op->reduction.element_count ? &op->reduction : NULL;
}

void ndt_set_library(ndt_status (*open)(ndt_module **)) {
    open_library = open;
}

bool ndt_has_library(void) {
    return open_library;
}

static ndt_status need_library(const char *name) {
    ndt_module *opened = NULL, *earlier = NULL;
    if (library) return NDT_OK;
    if (!open_library)
        return NDT_FAIL(NDT_ERROR_MODULE, "the built-in op '%s' needs the compiler: link libndtc and call ndtc_init",
                        name);
    NDT_TRY(open_library(&opened));
    if (!atomic_compare_exchange_strong(&library, &earlier, opened)) ndt_module_close(opened);
    return NDT_OK;
}

ndt_status ndt_op_find(const char *name, const ndt_op **op) {
    *op = NULL;
    NDT_NEED(name, "a name");
    NDT_TRY(need_library(name));
    *op = op_named(library, name);
    return *op ? NDT_OK : NDT_REFUSE("the standard library has no op '%s'", name);
}

static const ndt_function *listed_function(const char *name, ndt_device device) {
    for (const ndt_module *part = library->parts; part; part = part->next_part)
        for (int i = 0; part->info.device == device && i < part->info.function_count; i++)
            if (!strcmp(part->functions[i].info->name, name)) return &part->functions[i];
    return NULL;
}

ndt_status ndt_find_library_function(const char *name, ndt_device device, const ndt_function **function) {
    NDT_TRY(need_library(name));
    if ((*function = listed_function(name, device))) return NDT_OK;
    NDT_TRY(add_part(library, &(ndt_part){name}, device));
    *function = listed_function(name, device);
    return *function ? NDT_OK : NDT_FAIL(NDT_ERROR_MODULE, "the standard library has no kernel '%s'", name);
}
