// Checks one instance of a function, in passes until its locals' types settle, and caches the IR function or the errors
// under its signature. An instance is named after its type arguments:
//
//     def first[T](x: Array1[T]) -> T    with T = f32 becomes    first_f32
#include "check/arrays.h"
#include "syntax/syntax.h"

enum { DEEPEST_INSTANCE = 200, MOST_INSTANCES = 100000, NARROWING_PASSES = 4, MOST_PASSES = 40 };

typedef struct {
    Unit *unit;
    Signature signature;
    Function *function;
    bool done, failed;
    int depth;               // of the unit while its own body is checked
    const Type *lent_result; // its result as inferred when another function of a recursion first called it
    Diagnostics errors;
} Instance;

static Local *add_binding(Checker *c, const char *name) {
    Local *local = find_local(c, name);
    if (!local) {
        local = NEW(c->arena, Local);
        *local = (Local){name, c->locals.entries.count};
        map_set(c->arena, &c->locals, name, local);
    }
    local->bindings++;
    return local;
}

// Marks a local that `:=` assigns or that ref() points into.
static void mark_unsteady(const AstExpr *expr, void *data) {
    Checker *c = data;
    bool is_ref = expr->kind == AST_CALL && expr->args.count == 2 &&
                  value_is_builtin(peek_constant(c, expr->args.items[0]), "ref");
    const AstExpr *name = NULL;
    if (is_ref) name = expr->args.items[1];
    if (expr->kind == AST_WALRUS) name = expr->args.items[0];
    while (name && name->kind == AST_ATTRIBUTE) name = name->args.items[0];
    if (name && name->kind == AST_NAME && find_local(c, name->text)) find_local(c, name->text)->unsteady = true;
}

static void bind_params(Checker *c, const Signature *signature) {
    int next = 0;
    EACH(param, c->def->ast->params) {
        Local *local = find_local(c, param.name);
        Value value = signature->params.items[param_index];
        if (value.kind != VALUE_RUNTIME) {
            Operand constant = constant_operand(value, param.span);
            constant.is_passed = !c->is_library;
            assign_local(c, local, param.span, constant);
            if (value_is_int(value) && local->bindings == 1) scope_set(c->ev, c->scope, param.name, value);
            continue;
        }

        Var *var = c->function->params.items[next++];
        local->is_numpy_number |= value.facts.is_numpy_number;
        if (param.annotation) {
            Value written = annotation_value(c->ev, c->scope->parent, param.annotation);
            Annotation annotation = written.kind == VALUE_GENERIC && value_is_builtin(ITEM(written, 0), "Annotated")
                                        ? annotation_from_value(c->ev, param.span, written, c->c_numbers)
                                        : (Annotation){0};
            bool is_repointed = var->type->kind == TYPE_POINTER && local->bindings > 1;
            local->declared = local->type = is_repointed ? type_pointer(c->cx, var->type->element) : var->type;
            annotation.storage.alignment = 0; // C does not align a parameter
            local->storage = var->storage = annotation.storage;
            local->is_const = annotation.is_const && var->type->kind == TYPE_POINTER;
        }
        if (c->function->is_global && var->type == T_TENSOR_MAP) { // TMA cannot read a thread's own copy of it
            if (local->bindings > 1) fail_at(c->cx, param.span, "a __global__ function cannot assign to its TensorMap");
            local->storage = var->storage = (Storage){.qualifiers = QUALIFIER_CONST | QUALIFIER_GRID_CONSTANT};
        }

        // An unannotated parameter may be widened by what the body assigns to it, and then needs a copy.
        if ((local->declared == var->type || local->bindings == 1) && !local->is_retyped) {
            local->is_passed = value.type != var->type && !local->unsteady;
            local->assigned = local->type = local->is_passed ? value.type : var->type;
            local->var = var;
            local->is_copy = is_vector(var->type);
            flow_set(c->flow, local, true);
        } else {
            Operand given = with_literals(c, expr_operand(ir_var(c->cx, var), param.span), value.type);
            given.is_numpy_number = value.facts.is_numpy_number;
            assign_local(c, local_for_value(c, local, syntax_body(c->cx, c->def->ast), given), param.span, given);
        }
    }
}

void add_bindings(Checker *c) {
    AstBlock body = syntax_body(c->cx, c->def->ast);
    EACH(param, c->def->ast->params) add_binding(c, param.name);
    EACH(name, ast_bound_names(c->arena, body)) add_binding(c, name->text);
    ast_visit_expressions(body, mark_unsteady, c);
}

void start_pass(Checker *c, Block *body) {
    *body = (Block){0};
    EACH(entry, c->locals.entries) {
        Local *local = entry.value;
        local->var = local->counter = NULL;
        local->assigned = NULL;
        local->poisoned = local->is_passed = local->follows_loop = false;
        local->forms = (Map){0};
        local->bound = NULL;
        local->stand_in = NULL;
        if (local->may_be_unset) start_unset(c, local, body, c->def->ast->span);
        local->unread_store = NO_SPAN;
        scope_set(c->ev, c->scope, local->name, (Value){VALUE_RUNTIME});
    }

    c->result.assigned = NULL;
    c->result.is_passed = false;
    c->changed = c->may_need_stand_ins = false;
    c->shared_bytes = 0;
    c->flow = flow_copy(c, (Flow){true});
    c->out = body;
}

static void run_pass(Checker *c, const Signature *signature) {
    c->scope = scope_new(c->ev, type_scope(c->ev, c->def, signature->type_args));
    c->scope->holds_variables = true;
    start_pass(c, &c->function->body);
    bind_params(c, signature);
    check_block(c, syntax_body(c->cx, c->def->ast), c->out);
}

// Updates a local's type after a pass. With `narrow` the type may shrink, since an early guess can be too wide: `half =
// n / 2` is f64 until n proves to be f32. With `harden_now`, a local that only float literals reach becomes f64.
static void settle(Checker *c, Local *local, bool narrow, bool harden_now) {
    if (local->declared || !local->assigned) return;
    const Type *type = narrow ? local->assigned : local->type;
    local->hardened |= harden_now && !local->is_passed && harden(c->cx, type) != type;
    if (local->hardened) type = harden(c->cx, type);
    c->changed |= type != local->type;
    local->type = type;
}

static void settle_all(Checker *c, bool narrow, bool harden_now) {
    EACH(entry, c->locals.entries) settle(c, entry.value, narrow, harden_now);
    settle(c, &c->result, narrow, harden_now);
}

// Only the first few passes may narrow a type. After that types only widen, so that they cannot swing back and forth.
void end_pass(Checker *c, int pass) {
    c->changed |= c->may_need_stand_ins && c->function->effects & EFFECT_ARRAYS;
    settle_all(c, pass < NARROWING_PASSES, false);
    if (!c->changed) settle_all(c, false, true);
    if (c->changed && pass + 1 == MOST_PASSES)
        fail_at(c->cx, c->def->ast->span, "the types of the locals in '%s' do not settle; annotate them",
                c->def->ast->name);
}

// Starts a recursive function with a test of the stack, whose overflow would end the process or the CUDA context.
static void guard_recursion(Context *cx, Function *function) {
    Block body = {0};
    Stmt *test = ir_if(cx, &body, function->span, ir_apply(cx, MEANS_STACK_TEST, T_BOOL, NO_EXPRS));
    ir_fail(cx, &test->body, function->span, "RecursionError: maximum recursion depth exceeded", NO_EXPRS);
    ir_extend(cx, &body, function->body);
    function->body = body;
}

static void check_body(void *data) {
    Instance *instance = data;
    Unit *unit = instance->unit;
    const Signature *signature = &instance->signature;
    const AstDef *ast = signature->def->ast;
    Context *cx = unit->cx;
    Checker c = {.unit = unit,
                 .ev = unit->ev,
                 .cx = cx,
                 .arena = &cx->arena,
                 .def = signature->def,
                 .function = instance->function,
                 .scope = signature->def->closure,
                 .result = {.name = "result", .declared = signature->result, .type = signature->result},
                 .c_numbers = signature->def->role == ROLE_COMPILED,
                 .is_library = ir_is_library(instance->function)};
    c.checks = !c.is_library && !c.function->no_check;

    add_bindings(&c);
    int first_error = cx->diagnostics.count;
    for (int pass = 0; !pass || c.changed; pass++) {
        cx->diagnostics.count = first_error;
        run_pass(&c, signature);
        end_pass(&c, pass);
    }
    if (cx->diagnostics.count > first_error) unwind(cx);

    EACH(entry, c.locals.entries) refuse_lost_store(&c, entry.value);
    c.function->result = c.result.type ? harden(cx, c.result.type) : T_VOID;
    if (instance->lent_result && instance->lent_result != c.function->result)
        fail_at(cx, ast->span, "'%s' is recursive, so its result needs an annotation", ast->name);
    if (c.result.is_passed) map_set_at(c.arena, &unit->literal_results, c.function, (void *)c.result.type);
    if (c.result.is_numpy_number) map_set_at(c.arena, &unit->numpy_results, c.function, c.function);
    if (c.flow.reachable && c.function->result != T_VOID)
        fail_at(cx, ast->span, "'%s' can reach its end without a return, but must give %s", ast->name,
                c.function->result->name);
    if (c.function->is_global && c.function->result != T_VOID)
        fail_at(cx, ast->span, "a __global__ function must return None");

    if (c.def->carried) carry_halves(cx, c.function, c.def->carried);
    unit->simplify(cx, c.function);
    if (c.function->calls_itself) guard_recursion(cx, c.function);
    ir_summarize(cx, c.function);
    ir_verify(cx, c.function, STAGE_CHECKED);
}

// An attribute's arguments may name integer constants, as in __launch_bounds__(THREADS).
static const char *fill_attribute(Unit *unit, const Signature *signature, const char *attribute) {
    const Scope *scope = type_scope(unit->ev, signature->def, signature->type_args);
    Text filled = {unit->ev->arena};
    for (const char *at = attribute; *at;) {
        const char *word = arena_string(filled.arena, at, *at == '"' ? strlen(at) : strcspn(at, " (),*+-=\""));
        Value value = at > attribute ? scope_find(scope, word) : value_none();
        at += strlen(word);
        text_add(&filled, value.kind == VALUE_INT && *at != '(' ? value_repr(unit->ev, value) : word);
        if (*at && *at != '"') text_add_char(&filled, *at++);
    }
    return filled.data;
}

// Linkage, and the sides that a function is compiled for, follow from its use, so those attributes are left out.
static void add_attribute(Unit *unit, const Signature *signature, Function *function, const char *attribute) {
    if (same_text(attribute, "__global__")) {
        function->is_global = true;
    } else if (same_text(attribute, "early_launch")) {
        function->is_early = true;
    } else if (same_text(attribute, "__device__")) {
        function->sides |= SIDE_DEVICE;
    } else if (same_text(attribute, "__forceinline__")) {
        function->inlining = INLINE_FORCED;
    } else if (!is_one_of(attribute, "__host__ static inline extern") && !same_text(attribute, "static inline")) {
        if (strstr(attribute, "inline") && function->inlining == INLINE_ALLOWED) function->inlining = INLINE_AS_WRITTEN;
        function->never_inlined |= strstr(attribute, "noinline") != NULL;
        PUSH(&unit->cx->arena, function->attributes, fill_attribute(unit, signature, attribute));
    }
}

static Function *declare(Unit *unit, const Signature *signature) {
    Arena *arena = &unit->cx->arena;
    const Def *def = signature->def;
    Text name = {arena};
    bool drops_underscore = is_prelude(def->ast->span) && *def->ast->name == '_';
    text_add(&name, signature->name ? signature->name : def->ast->name + drops_underscore);
    EACH(arg, signature->name ? (Values){0} : signature->type_args) {
        const char *suffix = arena_format(arena, "_%s", value_repr(unit->ev, arg));
        if (syntax_is_name(suffix)) text_add(&name, suffix);
    }

    Function *function = NEW(arena, Function);
    *function = (Function){.name = name.data,
                           .span = def->ast->span,
                           .result = signature->result,
                           .is_kernel = def->role == ROLE_KERNEL,
                           .no_check = unit->no_check || unit->program->options.no_check,
                           .is_builtin = is_prelude(def->ast->span)};
    EACH(param, signature->params) {
        if (param.kind != VALUE_RUNTIME) continue;
        PUSH(arena, function->params,
             ir_new_var(unit->cx, def->ast->params.items[param_index].name, harden(unit->cx, param.type)));
        LAST(function->params)->facts = param.facts;
    }

    EACH(attribute, def->c_attrs) add_attribute(unit, signature, function, attribute);
    if (function->is_early && !function->is_global)
        fail_at(unit->cx, function->span, "early_launch is for a __global__ function");
    PUSH(arena, unit->functions, function);
    return function;
}

// Names an instance for the note under an error, as in "in 'first', with T = f32".
static const char *describe(Unit *unit, const Signature *signature) {
    const AstDef *ast = signature->def->ast;
    Text text = {&unit->cx->arena};
    text_format(&text, "in '%s'", signature->name ? signature->name : ast->name);
    EACH(arg, signature->type_args)
        text_format(&text, "%s %s = %s", arg_index ? "," : ", with", ast->type_params.items[arg_index].name,
                    value_repr(unit->ev, arg));
    return text.data;
}

static Instance *find_instance(Unit *unit, Signature signature, Span use) {
    Evaluator *ev = unit->ev;
    Context *cx = unit->cx;
    const char *key = arena_format(ev->arena, "%p %d %s %s", (const void *)signature.def, unit->no_check,
                                   value_key(ev, use, (Value){VALUE_TUPLE, .items = &signature.type_args}, true),
                                   value_key(ev, use, (Value){VALUE_TUPLE, .items = &signature.params}, true));
    const char *first_key = key;
    Instance *instance = map_get(&unit->instances, key);
    // An error in the prelude names the user's line, so a function that can raise one has an instance for each line.
    if (is_prelude(signature.def->ast->span) && (!instance || instance->function->effects & EFFECT_FAILS)) {
        key = arena_format(ev->arena, "%s %p %d", key, (const void *)unit->prelude_caller.source,
                           span_line(unit->prelude_caller));
        instance = map_get(&unit->instances, key);
    }
    if (instance) return instance;

    if (unit->depth == DEEPEST_INSTANCE) fail_at(cx, use, "instances are nested more than %d deep", DEEPEST_INSTANCE);
    if (unit->functions.count == MOST_INSTANCES)
        fail_at(cx, use, "a file can have at most %d instances", MOST_INSTANCES);
    instance = NEW(ev->arena, Instance);
    *instance = (Instance){unit, signature, declare(unit, &signature)};
    map_set(ev->arena, &unit->instances, key, instance);
    map_set(ev->arena, &unit->instances, first_key, instance);

    // The errors are kept aside, since the pass that asked for this instance may be thrown away.
    Diagnostics outer = cx->diagnostics;
    cx->diagnostics = (Diagnostics){0};
    instance->depth = ++unit->depth;
    instance->failed = !attempt(cx, check_body, instance);
    unit->depth--;
    instance->done = true;
    instance->errors = cx->diagnostics;
    cx->diagnostics = outer;
    return instance;
}

Function *instantiate(Unit *unit, Signature signature, Span use) {
    Context *cx = unit->cx;
    Instance *instance = find_instance(unit, signature, use);
    Function *function = instance->function;

    if (instance->failed) {
        int first = cx->diagnostics.count;
        EACH(error, instance->errors)
            if (error_index < 50)
                PUSH(&cx->arena, cx->diagnostics,
                     function->is_builtin ? ((Diagnostic){use, error.message, error.help}) : error);
        if (!function->is_builtin && use.source && (signature.type_args.count || use.start != function->span.start))
            note_diagnostics(cx, first, use, describe(unit, &signature));
        unwind(cx);
    }

    if (!instance->done) { // the call is recursive, so the callee's effects are not known yet
        if (!function->result)
            fail_with_help(cx, use, "or put a `return` that does not recurse before this call",
                           "'%s' is recursive, so its result needs an annotation", signature.def->ast->name);
        if (unit->depth > instance->depth && !instance->lent_result) instance->lent_result = function->result;
        function->effects |= EFFECT_READS | EFFECT_WRITES | EFFECT_SCALAR | EFFECT_FAILS | EFFECT_RECURSES;
        unit->recurses = function->calls_itself = true;
    }
    return function;
}
