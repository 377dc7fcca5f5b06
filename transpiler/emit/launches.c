// Prints the function by which the host launches a kernel. Its parameters give the arguments their exact types, as the
// driver needs them.
//
//     __global__ void m_fill(float *x)      gets      static int32_t m_launch_fill(dim3 blocks, ..., float *x) {
//                                                         static ndt_gpu_kernel kernel = NDT_KERNEL(m_fill, false);
//                                                         void *arguments[] = {&x};
//                                                         return ndt_launch(&kernel, blocks, ..., arguments);
//                                                     }
#include "emit/printer.h"

const char *launcher_name(Printer *p, const Function *kernel) {
    const char *name = map_get_at(&p->launcher_names, kernel);
    if (!name) name = global_name(p, arena_format(p->arena, "launch_%s", kernel->name));
    map_set_at(p->arena, &p->launcher_names, kernel, (void *)name);
    return name;
}

static const char *name_of(const Printer *p, const Function *launcher, int param) {
    return map_get_at(&p->local_names, launcher->params.items[param]);
}

void print_launcher(Printer *p, const Function *kernel) {
    Context *cx = p->cx;
    Span span = kernel->span;
    Function launcher = {.result = T_I32};
    PUSH(p->arena, launcher.params, ir_new_var(cx, "blocks", T_DIM3));
    PUSH(p->arena, launcher.params, ir_new_var(cx, "threads", T_DIM3));
    PUSH(p->arena, launcher.params, ir_new_var(cx, "shared_bytes", T_I64));
    PUSH(p->arena, launcher.params, ir_new_var(cx, "stream", T_STREAM));
    EACH(param, kernel->params) {
        PUSH(p->arena, launcher.params, ir_new_var(cx, param->name, param->type));
        if (param->type->kind == TYPE_POINTER)
            LAST(launcher.params)->storage.qualifiers =
                param->storage.qualifiers & (QUALIFIER_CONST | QUALIFIER_VOLATILE);
    }
    print_head(p, &launcher, span, "static ", launcher_name(p, kernel));

    const char *described = declare_name(p, ir_new_var(cx, "kernel", T_VOID));
    const char *arguments = declare_name(p, ir_new_var(cx, "arguments", T_VOID));
    Text addresses = {p->arena};
    for (int i = LAUNCH_ARGUMENTS; i < launcher.params.count; i++)
        text_format(&addresses, "%s&%s", addresses.length ? ", " : "", name_of(p, &launcher, i));
    print_statement(p, span, "static ndt_gpu_kernel %s = %s(%s, %s)", described, use_support(p, "NDT_KERNEL"),
                    callee_name(p, kernel), kernel->is_early ? "true" : "false");
    print_statement(p, span, "void *%s[] = {%s}", arguments, addresses.length ? addresses.data : "NULL");
    print_statement(p, span, "return %s(&%s, %s, %s, %s, %s, %s)", use_support(p, "ndt_launch"), described,
                    name_of(p, &launcher, LAUNCH_GRID), name_of(p, &launcher, LAUNCH_BLOCK),
                    name_of(p, &launcher, LAUNCH_SHARED), name_of(p, &launcher, LAUNCH_STREAM), arguments);
    print_line(p, NO_SPAN, "}");
    print_line(p, NO_SPAN, "");
    leave_scope(p, 0);
}
