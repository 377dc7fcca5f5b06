// Nests a file's lines into blocks, and joins each clause to the statement that it continues.
#include "syntax/parser.h"

enum { MOST_BRANCHES = 1000 };

typedef struct {
    Context *cx;
    const Clause *next, *end;
} Nester;

static bool comes_next(const Nester *n, int level, const char *keywords) {
    return n->next < n->end && n->next->line.level == level && is_one_of(n->next->keyword, keywords);
}

static AstBlock nest_block(Nester *n, int level);

// Skips the clauses that have this keyword, at most `most` of them, and says whether there was one.
static bool skip_clauses(Nester *n, int level, const char *keyword, int most) {
    int count = 0;
    for (; count < most && comes_next(n, level, keyword); count++) {
        n->next++;
        nest_block(n, level + 1);
    }
    return count;
}

static void nest_try(Nester *n, const Clause *clause) {
    int level = clause->line.level;
    bool handles = skip_clauses(n, level, "except", INT32_MAX);
    skip_clauses(n, level, "else", handles);
    if (!skip_clauses(n, level, "finally", 1) && !handles)
        fail_at(n->cx, clause->line.span, "invalid syntax: 'try' needs an 'except' or 'finally' block");
}

static void nest_branches(Nester *n, AstStmt *stmt, int level) {
    for (int branches = 0; stmt->kind == AST_IF && comes_next(n, level, "elif"); branches++) {
        const Clause *branch = n->next++;
        if (branches == MOST_BRANCHES)
            fail_with_help(n->cx, branch->line.span, "look the value up in a tuple",
                           "an 'if' can have at most %d 'elif' branches", MOST_BRANCHES);
        PUSH(&n->cx->arena, stmt->flow.orelse, branch->stmt);
        stmt = branch->stmt;
        stmt->flow.body = nest_block(n, level + 1);
    }
    if (!comes_next(n, level, "else")) return;
    n->next++;
    stmt->flow.orelse = nest_block(n, level + 1);
}

static AstStmt *nest_statement(Nester *n, int level) {
    AstExprs decorators = {0};
    while (comes_next(n, level, "@")) PUSH(&n->cx->arena, decorators, n->next++->stmt->value);
    if (decorators.count && !comes_next(n, level, "def class"))
        fail_at(n->cx, LAST(decorators)->span, "invalid syntax: a function or class must follow a decorator");
    const Clause *clause = n->next++;
    AstStmt *stmt = clause->stmt;
    if (!clause->line.is_header) return stmt;
    if (is_one_of(clause->keyword, "elif else except finally case"))
        fail_at(n->cx, clause->line.span, "invalid syntax: this '%s' continues no statement", clause->keyword);
    if (same_text(clause->keyword, "match")) skip_clauses(n, level + 1, "case", INT32_MAX);
    AstBlock body = nest_block(n, level + 1);
    if (same_text(clause->keyword, "match") && body.count)
        fail_at(n->cx, body.items[0]->span, "invalid syntax: expected 'case'");
    if (stmt->kind == AST_DEF || stmt->kind == AST_CLASS) {
        stmt->def->decorators = decorators;
        stmt->def->body = body;
    } else if (stmt->kind != AST_UNSUPPORTED_STATEMENT) {
        stmt->flow.body = body;
        nest_branches(n, stmt, level);
    } else if (same_text(clause->keyword, "try")) {
        nest_try(n, clause);
    } else if (same_text(clause->keyword, "for")) {
        skip_clauses(n, level, "else", 1);
    }
    return stmt;
}

static AstBlock nest_block(Nester *n, int level) {
    AstBlock block = {0};
    while (n->next < n->end && n->next->line.level == level) PUSH(&n->cx->arena, block, nest_statement(n, level));
    return block;
}

AstBlock nest_clauses(Context *cx, Clauses clauses) {
    int level = clauses.count ? clauses.items[0].line.level : 0;
    return nest_block(&(Nester){cx, clauses.items, clauses.items + clauses.count}, level);
}
