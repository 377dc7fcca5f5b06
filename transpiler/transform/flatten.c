// Gives an export a parameter for each array in a tuple or a struct that it takes, so that the later passes and the
// caller see only plain arrays. What stands beside those arrays gets a parameter too.
//
//     def step(s: State):        becomes      def step(s_u, s_dt):
//         s.u[0] = s.dt                           s = State(s_u, s_dt)
//                                                 s_u[0] = s_dt
//
// If such an export may change a dataclass that it is given, its companion takes its place. The result is then a struct
// named NDT_CHANGES_NAME, from which python/ndt/_groups.py updates the caller's objects.
#include "runtime/abi/hint.h"
#include "transform/passes.h"

static bool is_group(const Type *type) {
    return type->kind == TYPE_TUPLE && !type_is_plain(type);
}

// A Leaf is a new parameter, and the member of the old one that it stands for.
typedef struct {
    Var *param;
    const Expr *place;
    bool is_steady; // nothing assigns to the member, or points to it
} Leaf;

typedef struct {
    Context *cx;
    Vars unused; // those of the export's leaves that have not been placed yet
    VEC(Leaf) leaves;
} Flattener;

// Returns the value of the place, as made of new parameters.
static Expr *take_leaves(Flattener *f, Expr *place) {
    if (!is_group(place->type)) {
        f->unused.count--;
        Var *param = NEW(&f->cx->arena, Var);
        *param = **f->unused.items++;
        PUSH(&f->cx->arena, f->leaves, {param, place, true});
        return ir_var(f->cx, param);
    }
    Exprs members = {0};
    for (int i = 0; i < place->type->fields.count; i++)
        PUSH(&f->cx->arena, members, take_leaves(f, ir_member(f->cx, place, i)));
    return ir_expr(f->cx, EXPR_MAKE, place->type, members);
}

static bool is_same_member(const Expr *a, const Expr *b) {
    if (a->kind != b->kind) return false;
    if (a->kind == EXPR_VAR) return a->var == b->var;
    return a->kind == EXPR_FIELD && a->field.kind == b->field.kind && a->field.index == b->field.index &&
           is_same_member(ARG(a, 0), ARG(b, 0));
}

static bool lies_within(const Expr *inner, const Expr *outer) {
    return is_same_member(inner, outer) || (inner->kind == EXPR_FIELD && lies_within(ARG(inner, 0), outer));
}

static void unsettle(Flattener *f, const Expr *place) {
    for (Leaf *leaf = f->leaves.items; leaf < f->leaves.items + f->leaves.count; leaf++)
        leaf->is_steady &= !lies_within(leaf->place, place) && !lies_within(place, leaf->place);
}

static bool note_address(Expr *expr, void *f) {
    if (expr->kind == EXPR_ADDRESS) unsettle(f, ARG(expr, 0));
    return true;
}

static bool note_assignment(Stmt *stmt, void *f) {
    if (stmt->kind == STMT_ASSIGN) unsettle(f, stmt->exprs.items[0]);
    return true;
}

static bool read_leaves(Expr *expr, void *data) {
    const Flattener *f = data;
    EACH(leaf, f->leaves) {
        if (!leaf.is_steady || !is_same_member(expr, leaf.place)) continue;
        Span span = expr->span;
        *expr = *ir_var(f->cx, leaf.param);
        expr->span = span;
        return false;
    }
    return true;
}

static void flatten(Context *cx, Export *export) {
    Function *function = export->function = ir_private_copy(cx, export->function);
    Flattener f = {cx, export->leaves};
    Vars params = {0};
    Strings defaults = {0};
    Block body = {0};
    EACH(param, function->params) {
        int first = f.leaves.count;
        if (is_group(param->type)) {
            ir_assign(cx, &body, function->span, ir_var(cx, param), take_leaves(&f, ir_var(cx, param)));
        } else {
            PUSH(&cx->arena, params, param);
            PUSH(&cx->arena, defaults, export->defaults.items[param_index]);
        }
        for (int i = first; i < f.leaves.count; i++) {
            PUSH(&cx->arena, params, f.leaves.items[i].param);
            PUSH(&cx->arena, defaults, NULL);
        }
    }
    ir_visit_exprs(function->body, note_address, &f);
    ir_visit_stmts(function->body, note_assignment, &f);
    ir_visit_exprs(function->body, read_leaves, &f);
    ir_extend(cx, &body, function->body);
    function->body = body;
    function->params = params;
    export->defaults = defaults;
    function->written = function->dereferenced = 0;
    ir_summarize(cx, function);
}

typedef struct {
    Context *cx;
    const Type *record;
} Renaming;

static bool return_record(Stmt *stmt, void *data) {
    const Renaming *r = data;
    if (stmt->kind != STMT_RETURN) return true;
    Exprs members = {0};
    for (int i = 0; i < r->record->fields.count; i++)
        PUSH(&r->cx->arena, members, ir_member(r->cx, ir_copy_expr(r->cx, stmt->exprs.items[0], NULL), i));
    stmt->exprs.items[0] = ir_expr(r->cx, EXPR_MAKE, r->record, members);
    return true;
}

// Makes the export return its changed arguments, each in a field that is named after its position, as in `changed2`.
static void adopt_companion(Context *cx, Export *export, const Function *companion) {
    Fields fields = {0};
    if (export->function->result != T_VOID) PUSH(&cx->arena, fields, {"result", export->function->result});
    EACH(param, export->function->params) {
        if (export->inner_replaced >> param_index & 1)
            fail_with_help(cx, export->function->span, "assign to the inner dataclass's fields",
                           "this kernel may replace a dataclass inside '%s', which its caller would not see",
                           param->name);
        if (export->changed >> param_index & 1)
            PUSH(&cx->arena, fields, {arena_format(&cx->arena, "changed%d", param_index), param->type});
    }
    export->function = ir_private_copy(cx, companion);
    export->function->result = type_record(cx, NDT_CHANGES_NAME, fields);
    ir_visit_stmts(export->function->body, return_record, &(Renaming){cx, export->function->result});
    export->changed = export->inner_changed = 0;
}

static int count_leaves(const Type *type) {
    if (type->kind != TYPE_TUPLE || is_complex(type)) return type != T_VOID;
    int count = 0;
    EACH(field, type->fields) count += count_leaves(field.type);
    return count;
}

void flatten_arguments(Context *cx, Program *program) {
    int kept = 0;
    for (int i = 0; i < program->exports.count; i++) {
        Export export = program->exports.items[i];
        if (export.leaves.count) {
            bool has_companion = i + 1 < program->exports.count && program->exports.items[i + 1].is_companion;
            if (has_companion) adopt_companion(cx, &export, program->exports.items[++i].function);
            int count = export.leaves.count + count_leaves(export.function->result);
            EACH(param, export.function->params) count += !is_group(param->type);
            if (export.changed || count > MOST_PARAMS)
                fail_at(
                    cx, export.function->span,
                    "an exported function can have at most %d parameters and results, counting each of their members",
                    MOST_PARAMS);
            flatten(cx, &export);
        }
        program->exports.items[kept++] = export;
    }
    program->exports.count = kept;
}
