// Runs a module's statements, and goes on after one fails for as long as the errors are independent.
//
// Every global that the failed statement may have bound or changed is poisoned: it becomes VALUE_MISSING. A statement
// that reads one fails with no message, and poisons its own globals.
#include "eval/internal.h"
#include "syntax/syntax.h"

enum { MOST_FAILURES = 40, LONGEST_INERT_TUPLE = 32 };

static bool is_atom(Value value) {
    return value.kind <= VALUE_STRING || value.kind == VALUE_RANGE || value.kind == VALUE_TYPE ||
           value.kind == VALUE_BUILTIN || value.kind == VALUE_INTRINSIC ||
           (value.kind == VALUE_MODULE && value.module->built_in);
}

static bool all_atoms(Values values) {
    if (values.count > LONGEST_INERT_TUPLE) return false;
    EACH(value, values)
        if (!is_atom(value)) return false;
    return true;
}

// Whether no statement can have changed what this value holds or does. A function of this module reaches other globals
// by name, and those are poisoned separately.
static bool is_inert(const Scope *globals, Value value) {
    if (value.kind == VALUE_FUNCTION) return value.def->closure == globals && all_atoms(value.def->defaults);
    return value.kind == VALUE_TUPLE || value.kind == VALUE_GENERIC ? all_atoms(*value.items) : is_atom(value);
}

static void find_unknown_effects(const AstStmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == AST_UNSUPPORTED_STATEMENT ||
                      (stmt->kind == AST_IMPORT && same_text(stmt->import.names.items[0].name, "*"));
}

// Returns false if it cannot tell which globals the failed statement may have bound.
static bool poison_globals(Evaluator *ev, Scope *globals, AstBlock failed) {
    bool unknown = false;
    ast_visit_statements(failed, find_unknown_effects, &unknown);
    if (unknown) return false;
    EACH(entry, globals->names.entries)
        if (!is_inert(globals, *(Value *)entry.value)) *(Value *)entry.value = (Value){VALUE_MISSING};
    EACH(entry, names_bound_in(ev, failed)->entries) scope_set(ev, globals, entry.key, (Value){VALUE_MISSING});
    return true;
}

typedef struct {
    Evaluator *ev;
    Scope *globals;
    AstBlock block;
} Step;

static void run_step(void *data) {
    const Step *step = data;
    if (run_block(step->ev, step->globals, step->block, NULL) != FLOW_NEXT)
        fail_at(step->ev->cx, step->block.items[0]->span, "'break' or 'continue' outside a loop");
}

bool run_top_level(Evaluator *ev, Scope *globals, AstBlock block) {
    bool sound = true;
    int depth = ev->depth;
    for (int i = 0; i < block.count; i++) {
        Step step = {ev, globals, {block.items + i, 1, 1}};
        if (attempt(ev->cx, run_step, &step)) continue;
        sound = false;
        ev->depth = depth;
        bool past_limit = ev->out_of_steps || ev->cx->tokens > TOKEN_LIMIT || ++ev->failures > MOST_FAILURES;
        if (past_limit || !poison_globals(ev, globals, step.block)) break;
    }
    return sound;
}
