// Keeps the list of loops that each instance of an op has so far. They come from the op's own module, and from the
// modules that a supplier has added since. The lists only grow, so they are read without a lock.
#include "runtime/base/memory.h"
#include "runtime/module/module.h"

#include <stdatomic.h>
#include <string.h>

bool ndt_call_loop(const ndt_loop *loop, void *plan, void *stream) {
    void (*entry)(void) = loop->info->entry;
    if (loop->stand_in) return loop->stand_in->run(loop->stand_in, plan);
    if (loop->module->device == NDT_CPU) return !((int32_t (*)(int64_t *))entry)(plan);
    return !((int32_t (*)(int64_t *, void *))entry)(plan, stream);
}

ndt_op *ndt_op_named(const ndt_module *module, const char *name) {
    for (int i = 0; i < module->info.op_count; i++)
        if (!strcmp(module->ops[i].info->name, name)) return &module->ops[i];
    return NULL;
}

// The instance of `op` that has the same dtypes and options as `instance` of `other`, or -1. `other` may be from
// another release, which numbers its instances differently.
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

// The planner goes by the tuning of the op's own module, so a loop from another release is usable only if it takes rows
// at least as long as that tuning says.
static bool keeps_promises(const ndt_tuning_info *owner, const ndt_tuning_info *other, int kind) {
    return kind < owner->kind_count && other->kinds[kind].longest_row >= owner->kinds[kind].longest_row;
}

// Adds the loops that `holder` contains to the lists of the same ops in `owner`.
static void list_loops(const ndt_module *owner, const ndt_module *holder) {
    for (int i = 0; i < holder->info.loop_count; i++) {
        ndt_loop *loop = &holder->loops[i];
        *loop = (ndt_loop){.module = &holder->info,
                           .info = &holder->info.loops[i],
                           .call = holder->call_loop,
                           .stand_in = holder->stand_in};
        const ndt_op_info *described = &holder->info.ops[loop->info->op];
        const ndt_op *op = ndt_op_named(owner, described->name);
        int instance = same_instance(op, described, loop->info->instance);
        if (instance < 0 ||
            !keeps_promises(owner->info.tuning, holder->info.tuning, loop->info->kind % NDT_FIRST_VARIANT))
            continue;
        while (!atomic_compare_exchange_weak(&op->loops[instance], &loop->next, loop)) continue;
    }
}

ndt_status ndt_prepare_ops(ndt_module *module) {
    const ndt_module_info *info = &module->info;
    module->ops = ndt_allocate((size_t)info->op_count * sizeof *module->ops);
    module->loops = ndt_allocate((size_t)info->loop_count * sizeof *module->loops);
    if (!module->ops || !module->loops) return NDT_ERROR_MEMORY;
    for (int i = 0; i < info->op_count; i++) {
        const ndt_op_info *op = &info->ops[i];
        if (op->input_count + op->option_count + op->output_count > NDT_MOST_OPERANDS || !info->tuning)
            return NDT_FAIL(NDT_ERROR_MODULE, "the descriptor of '%s' is damaged", op->name);
        module->ops[i] = (ndt_op){module, op, ndt_allocate((size_t)op->instance_count * sizeof *module->ops->loops)};
        if (!module->ops[i].loops) return NDT_ERROR_MEMORY;
        if (info->reductions) module->ops[i].reduction = info->reductions[i];
    }
    list_loops(module, module);
    return NDT_OK;
}

void ndt_list_parts(ndt_module *owner, ndt_module *built) {
    list_loops(owner, built);
    while (!atomic_compare_exchange_weak(&owner->supplied, &built->next_supplied, built)) continue;
}

// Threads that miss the same part at once each add it, and the compiler's cache lets only one of them compile it.
ndt_status ndt_add_part(ndt_module *owner, const ndt_module *source, const ndt_part *part, ndt_device device) {
    ndt_module *built = NULL;
    ndt_part asked = *part;
    if (part->operand_count)
        asked.instance =
            same_instance(ndt_op_named(source, part->name), ndt_op_named(owner, part->name)->info, part->instance);
    if (asked.instance < 0)
        return NDT_FAIL(NDT_ERROR_MODULE, "the op is not the same in the bundle of another release that is in use");
    NDT_TRY(source->supplier->supply(source->supplier, &asked, device, &built));
    ndt_list_parts(owner, built);
    return NDT_OK;
}

// For so few bytes, a loop is quicker than a call of memcmp.
static bool has_dtypes(const ndt_loop *loop, const ndt_job *job) {
    int k = 0;
    while (k < job->count && loop->info->dtypes[k] == job->dtypes[k]) k++;
    return k == job->count;
}

const ndt_loop *ndt_listed_loop(const ndt_op *op, int instance, int kind, const ndt_job *job) {
    const ndt_loop *loop = op->loops[instance];
    while (loop && (loop->info->kind != kind || loop->module->device != job->device || !has_dtypes(loop, job)))
        loop = loop->next;
    return loop;
}
