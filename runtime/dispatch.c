// Finds the code for an op, its dtypes, its device and its layout, and asks a supplier for what is missing.
#include "dtype.h"
#include "memory.h"
#include "module.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

ndt_op *ndt_op_named(const ndt_module *module, const char *name) {
    for (int i = 0; i < module->info.op_count; i++)
        if (!strcmp(module->ops[i].info->name, name)) return &module->ops[i];
    return NULL;
}

// The instance of `op` that is the same as one of `other`, which may be from another release; or -1.
static int same_instance(const ndt_op *op, const ndt_op_info *other, int instance) {
    if (!op || op->info->input_count != other->input_count || op->info->option_count != other->option_count ||
        op->info->output_count != other->output_count || instance >= other->instance_count)
        return -1;
    size_t length = (size_t)other->input_count + (size_t)other->option_count + (size_t)other->output_count;
    for (int i = 0, count = op->info->instance_count; i < count; i++)
        if (!memcmp(ndt_op_instance(op->info, (instance + i) % count), ndt_op_instance(other, instance), length))
            return (instance + i) % count;
    return -1;
}

static void list_loops(const ndt_module *owner, const ndt_module *part) {
    for (int i = 0; i < part->info.loop_count; i++) {
        ndt_loop *loop = &part->loops[i];
        *loop = (ndt_loop){NULL, &part->info, &part->info.loops[i]};
        const ndt_op_info *described = &part->info.ops[loop->info->op];
        const ndt_op *op = ndt_op_named(owner, described->name);
        int instance = same_instance(op, described, loop->info->instance);
        while (instance >= 0 && !atomic_compare_exchange_weak(&op->loops[instance], &loop->next, loop)) continue;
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
ndt_status ndt_add_part(ndt_module *owner, const ndt_module *source, const ndt_part *part, ndt_device device) {
    ndt_module *built = NULL;
    ndt_part asked = *part;
    if (part->operand_count)
        asked.instance =
            same_instance(ndt_op_named(source, part->name), ndt_op_named(owner, part->name)->info, part->instance);
    if (asked.instance < 0)
        return NDT_FAIL(NDT_ERROR_MODULE, "the op is not the same in the bundle of another release that is in use");
    NDT_TRY(source->supplier->supply(source->supplier, &asked, device, &built));
    list_loops(owner, built);
    while (!atomic_compare_exchange_weak(&owner->parts, &built->next_part, built)) continue;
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

static ndt_status refuse_loop(const ndt_op *op, int kind, const ndt_job *job) {
    if (ndt_loop_form(kind) == NDT_MULTIPLIES)
        return NDT_FAIL(NDT_ERROR_MODULE,
                        "a built module holds no products that end in '%s', so load '%s' from a bundle, or its source "
                        "with libndtc",
                        op->info->name, op->module->info.name);
    char dtypes[8 * NDT_MOST_OPERANDS], *end = dtypes;
    for (int k = 0; k < job->count; k++)
        end += sprintf(end, "%s%s", k == job->input_count ? " to " : k ? ", " : "", ndt_dtypes[job->dtypes[k]].name);
    return NDT_FAIL(NDT_ERROR_MODULE, "module '%s' has no kernel for %s on the %s; %s, or load its source with libndtc",
                    op->module->info.name, dtypes, ndt_device_name(job->device),
                    op->module->info.device == job->device ? "convert the operands to the op's own dtypes"
                                                           : "build it for that device");
}

ndt_status ndt_find_loop(const ndt_op *op, int instance, int kind, const ndt_job *job, const ndt_loop **loop) {
    if ((*loop = listed_loop(op, instance, kind, job)) && (*loop)->has_run) return NDT_OK;
    ndt_module *module = op->module;
    ndt_part part = {op->info->name, job->count, instance, kind};
    memcpy(part.dtypes, job->dtypes, (size_t)job->count);
    NDT_TRY(ndt_record_part(job->device, module->info.name, op->info, &part));
    if (!*loop && module->supplier)
        NDT_TRY(module->is_library ? ndt_add_library_part(module, &part, job->device)
                                   : ndt_add_part(module, module, &part, job->device));
    if (!(*loop = listed_loop(op, instance, kind, job))) return refuse_loop(op, kind, job);
    ((ndt_loop *)*loop)->has_run = true;
    return NDT_OK;
}

ndt_status ndt_module_find_op(const ndt_module *module, const char *name, const ndt_op **op) {
    *op = NULL;
    NDT_NEED(module, "a module");
    NDT_NEED(name, "a name");
    *op = ndt_op_named(module, name);
    return *op ? NDT_OK : NDT_REFUSE("module '%s' has no op '%s'", module->info.name, name);
}

const ndt_op_info *ndt_op_describe(const ndt_op *op) {
    return op->info;
}

const ndt_reduction_info *ndt_op_describe_reduction(const ndt_op *op) {
    return op->reduction.element_count ? &op->reduction : NULL;
}
