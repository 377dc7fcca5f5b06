// Converts tree-sitter's expression nodes to the syntax tree's, and regroups them where its grammar differs from
// Python's. For example, the grammar reads `a ^ b & c` as `(a ^ b) & c`, and the result here is `a ^ (b & c)`.
#include "syntax/parser.h"

enum { DEEPEST_EXPRESSION = 1000 };

static AstExpr *start(Parser *p, AstExprKind kind, TSNode node) {
    return ast_expr(p->cx, kind, node_span(p, node));
}

static AstExpr *add(Parser *p, AstExpr *expr, AstExpr *arg) {
    PUSH(&p->cx->arena, expr->args, arg);
    return expr;
}

static AstExpr *add_field(Parser *p, AstExpr *expr, TSNode node, const char *field) {
    return add(p, expr, convert_expression(p, node_field(node, field)));
}

static AstExpr *add_named_children(Parser *p, AstExpr *expr, TSNode node) {
    EACH(child, node_children(p, node))
        if (ts_node_is_named(child)) add(p, expr, convert_expression(p, child));
    return expr;
}

static bool has_child(Parser *p, TSNode node, const char *type) {
    int first = p->children.count;
    bool found = false;
    EACH(child, node_children(p, node)) found = found || node_is(child, type);
    p->children.count = first;
    return found;
}

static bool is_prefix(const AstExpr *expr) {
    return !expr->parenthesized && (expr->kind == AST_STARRED || expr->kind == AST_WALRUS);
}

// The grammar binds `*` and `:=` to the first operand, where Python gives them all that follows.
static AstExpr *lift_prefix(AstExpr *expr, int first) {
    AstExpr *prefix = expr->args.items[first];
    if (!is_prefix(prefix)) return expr;
    expr->args.items[first] = LAST(prefix->args);
    expr->span.start = LAST(prefix->args)->span.start;
    LAST(prefix->args) = expr;
    prefix->span.end = expr->span.end;
    return prefix;
}

Operator convert_operator(Parser *p, TSNode node, const char *spelling, Operator first) {
    for (Operator op = first; op <= OP_NOT; op++)
        if (same_text(operator_info(op)->python, spelling)) return op;
    syntax_error(p, node, NULL);
}

static Operator operator_of(Parser *p, TSNode node, Operator first) {
    TSNode token = node_field(node, "operator");
    return convert_operator(p, token, ts_node_type(token), first);
}

static bool is_loose_bitwise(const AstExpr *expr) {
    return expr->kind == AST_BINARY && !expr->parenthesized && is_bitwise(expr->op);
}

// The grammar binds `^` tighter than `&`. This joins two operands, each already grouped as Python groups it.
static AstExpr *join(Parser *p, AstExpr *left, Operator op, AstExpr *right) {
    int binding = operator_info(op)->precedence;
    int left_binding = is_bitwise(op) && is_loose_bitwise(left) ? operator_info(left->op)->precedence : 99;
    int right_binding = is_bitwise(op) && is_loose_bitwise(right) ? operator_info(right->op)->precedence : 99;
    Span span = {p->source, left->span.start, right->span.end};
    if (right_binding <= binding && right_binding <= left_binding) {
        right->args.items[0] = join(p, left, op, right->args.items[0]);
        right->span = span;
        return right;
    }
    if (left_binding < binding) {
        left->args.items[1] = join(p, left->args.items[1], op, right);
        left->span = span;
        return left;
    }
    AstExpr *expr = add(p, add(p, ast_expr(p->cx, AST_BINARY, span), left), right);
    expr->op = op;
    return expr;
}

static AstExpr *convert_binary(Parser *p, TSNode node) {
    AstExpr *left = convert_expression(p, node_field(node, "left"));
    AstExpr **whole = is_prefix(left) ? &LAST(left->args) : &left;
    AstExpr *right = convert_expression(p, node_field(node, "right"));
    *whole = join(p, *whole, operator_of(p, node, OP_ADD), right);
    left->span = node_span(p, node);
    return left;
}

static AstExpr *convert_unary(Parser *p, TSNode node) {
    AstExpr *expr = add_field(p, start(p, AST_UNARY, node), node, "argument");
    if (p->source->text[expr->span.start] == '*') expr->kind = AST_STARRED; // layout.c masked it as a `+`.
    expr->op = node_is(node, "not_operator") ? OP_NOT : operator_of(p, node, OP_NEG);
    return expr;
}

static AstExpr *convert_comparison(Parser *p, TSNode node) {
    AstExpr *expr = start(p, AST_COMPARE, node);
    VEC(Operator) ops = {0};
    EACH(child, node_children(p, node)) {
        if (child_index % 2)
            PUSH(&p->cx->arena, ops, convert_operator(p, child, ts_node_type(child), OP_EQ));
        else
            add(p, expr, convert_expression(p, child));
    }
    expr->ops = ops.items;
    return lift_prefix(expr, 0);
}

static AstExpr *convert_conditional(Parser *p, TSNode node) {
    AstExpr *expr = add_named_children(p, start(p, AST_CONDITIONAL, node), node), *value = expr->args.items[0];
    expr->args.items[0] = expr->args.items[1];
    expr->args.items[1] = value;
    return lift_prefix(expr, 1);
}

void convert_arguments(Parser *p, TSNode node, AstExprs *args) {
    Map keywords = {0};
    bool unpacks_keywords = false;
    EACH(child, node_children(p, node)) {
        if (child_index == 1 && node_is(child, ",")) syntax_error(p, child, NULL);
        if (!ts_node_is_named(child)) continue;
        AstExpr *arg = convert_expression(p, child);
        if (arg->kind == AST_KEYWORD && map_get(&keywords, arg->text))
            fail_at(p->cx, arg->span, "keyword argument '%s' is repeated", arg->text);
        if (arg->kind == AST_KEYWORD)
            map_set(&p->cx->arena, &keywords, arg->text, arg);
        else if (arg->kind == AST_DOUBLE_STARRED)
            unpacks_keywords = true;
        else if (unpacks_keywords || (keywords.entries.count && arg->kind != AST_STARRED))
            fail_at(p->cx, arg->span, "a positional argument follows a keyword argument");
        PUSH(&p->cx->arena, *args, arg);
    }
}

static AstExpr *convert_call(Parser *p, TSNode node) {
    AstExpr *call = add_field(p, start(p, AST_CALL, node), node, "function");
    TSNode arguments = node_field(node, "arguments");
    if (node_is(arguments, "argument_list"))
        convert_arguments(p, arguments, &call->args);
    else
        add(p, call, convert_expression(p, arguments));
    return lift_prefix(call, 0);
}

static AstExpr *convert_keyword(Parser *p, TSNode node) {
    AstExpr *expr = add_field(p, start(p, AST_KEYWORD, node), node, "value");
    expr->text = node_name(p, node_field(node, "name"));
    return expr;
}

static AstExpr *convert_attribute(Parser *p, TSNode node) {
    AstExpr *expr = add_field(p, start(p, AST_ATTRIBUTE, node), node, "object");
    expr->text = node_name(p, node_field(node, "attribute"));
    return lift_prefix(expr, 0);
}

static AstExpr *convert_subscript(Parser *p, TSNode node) {
    AstExpr *parts = add_named_children(p, start(p, AST_TUPLE, node), node);
    AstExpr *expr = add(p, start(p, AST_SUBSCRIPT, node), parts->args.items[0]);
    parts->args = (AstExprs){parts->args.items + 1, parts->args.count - 1, 0};
    parts->span = (Span){p->source, parts->args.items[0]->span.start, LAST(parts->args)->span.end};
    bool several = has_child(p, node, ",") || parts->args.items[0]->kind == AST_STARRED;
    return lift_prefix(add(p, expr, several ? parts : parts->args.items[0]), 0);
}

static AstExpr *convert_slice(Parser *p, TSNode node) {
    AstExpr *slice = add(p, add(p, add(p, start(p, AST_SLICE, node), NULL), NULL), NULL);
    int part = 0;
    EACH(child, node_children(p, node)) {
        if (ts_node_is_named(child))
            slice->args.items[part] = convert_expression(p, child);
        else
            part++;
    }
    return slice;
}

static AstExpr *convert_parentheses(Parser *p, TSNode node) {
    AstExpr *expr = add_named_children(p, start(p, AST_TUPLE, node), node);
    if (expr->args.count == 1 && !has_child(p, node, ",")) expr = expr->args.items[0];
    if (expr->kind == AST_STARRED) syntax_error(p, node, "a starred expression cannot stand here");
    expr->parenthesized = true;
    return expr;
}

static AstExpr *convert_comprehension(Parser *p, TSNode node) {
    AstExpr *expr = add_named_children(p, start(p, AST_COMPREHENSION, node), node);
    if (node_is(node, "generator_expression")) expr->kind = AST_GENERATOR;
    EACH(part, expr->args)
        if (part_index && part->kind == AST_UNSUPPORTED) return part;
    expr->collection = AST_LIST;
    if (node_is(node, "set_comprehension")) expr->collection = AST_SET;
    if (node_is(node, "dictionary_comprehension")) expr->collection = AST_DICT;
    return expr;
}

static AstExpr *convert_for_clause(Parser *p, TSNode node) {
    if (has_child(p, node, ",")) syntax_error(p, node, "a comprehension's tuple needs parentheses");
    AstExpr *clause = add_field(p, add_field(p, start(p, AST_FOR_CLAUSE, node), node, "left"), node, "right");
    if (node_is(ts_node_child(node, 0), "async"))
        *clause = (AstExpr){AST_UNSUPPORTED, .span = clause->span, .text = "an 'async for'"};
    return clause;
}

static AstExpr *convert_lambda(Parser *p, TSNode node) {
    AstExpr *expr = start(p, AST_LAMBDA, node);
    AstStmt *body = NEW(&p->cx->arena, AstStmt);
    *body = (AstStmt){AST_RETURN, expr->span, .value = convert_expression(p, node_field(node, "body"))};
    expr->def = NEW(&p->cx->arena, AstDef);
    *expr->def = (AstDef){"lambda", expr->span, .params = convert_parameters(p, node_field(node, "parameters"))};
    PUSH(&p->cx->arena, expr->def->body, body);
    return expr;
}

static AstExpr *convert_name(Parser *p, TSNode node) {
    AstExpr *expr = start(p, AST_NAME, node);
    expr->text = node_name(p, node);
    return expr;
}

static AstExpr *convert_bool(Parser *p, TSNode node) {
    AstExpr *expr = start(p, AST_BOOL, node);
    expr->integer = node_is(node, "true");
    return expr;
}

static AstExpr *convert_numeral(Parser *p, TSNode node) {
    return convert_number(p, node_span(p, node));
}

static AstExpr *convert_string(Parser *p, TSNode node) {
    return convert_strings(p, node_span(p, node),
                           node_is(node, "string") ? (Nodes){&node, 1, 1} : node_children(p, node));
}

static AstExpr *convert_dictionary(Parser *p, TSNode node) {
    AstExpr *expr = add_named_children(p, start(p, AST_DICT, node), node);
    if (!expr->args.count && has_child(p, node, ",")) syntax_error(p, node, NULL);
    return expr;
}

static AstExpr *convert_unsupported(Parser *p, TSNode node) {
    AstExpr *expr = add_named_children(p, start(p, AST_UNSUPPORTED, node), node);
    expr->text = node_is(node, "await") ? "'await'" : "'yield'";
    return expr;
}

// A row with no function makes a node of `kind` from the named children.
static const struct {
    const char *type;
    AstExpr *(*convert)(Parser *, TSNode);
    AstExprKind kind;
} FORMS[] = {
    {"identifier", convert_name},
    {"integer", convert_numeral},
    {"binary_operator", convert_binary},
    {"subscript", convert_subscript},
    {"call", convert_call},
    {"attribute", convert_attribute},
    {"float", convert_numeral},
    {"string", convert_string},
    {"concatenated_string", convert_string},
    {"true", convert_bool},
    {"false", convert_bool},
    {"boolean_operator", convert_binary},
    {"unary_operator", convert_unary},
    {"not_operator", convert_unary},
    {"comparison_operator", convert_comparison},
    {"conditional_expression", convert_conditional},
    {"keyword_argument", convert_keyword},
    {"slice", convert_slice},
    {"parenthesized_expression", convert_parentheses},
    {"tuple", convert_parentheses},
    {"tuple_pattern", convert_parentheses},
    {"list_comprehension", convert_comprehension},
    {"set_comprehension", convert_comprehension},
    {"dictionary_comprehension", convert_comprehension},
    {"generator_expression", convert_comprehension},
    {"for_in_clause", convert_for_clause},
    {"dictionary", convert_dictionary},
    {"lambda", convert_lambda},
    {"await", convert_unsupported},
    {"yield", convert_unsupported},
    {"none", NULL, AST_NONE},
    {"ellipsis", NULL, AST_ELLIPSIS},
    {"expression_list", NULL, AST_TUPLE},
    {"expression_statement", NULL, AST_TUPLE},
    {"pattern_list", NULL, AST_TUPLE},
    {"list", NULL, AST_LIST},
    {"list_pattern", NULL, AST_LIST},
    {"set", NULL, AST_SET},
    {"pair", NULL, AST_PAIR},
    {"if_clause", NULL, AST_IF_CLAUSE},
    {"list_splat", NULL, AST_STARRED},
    {"list_splat_pattern", NULL, AST_STARRED},
    {"dictionary_splat", NULL, AST_DOUBLE_STARRED},
    {"named_expression", NULL, AST_WALRUS},
};

AstExpr *convert_expression(Parser *p, TSNode node) {
    const char *type = ts_node_type(node);
    guard_stack(p->cx, node_span(p, node));
    for (int i = 0; i < COUNT_OF(FORMS); i++) {
        if (*FORMS[i].type != *type || !same_text(FORMS[i].type, type)) continue;
        int children = p->children.count;
        if (++p->depth > DEEPEST_EXPRESSION)
            fail_at(p->cx, node_span(p, node), "this expression is nested more than %d deep", DEEPEST_EXPRESSION);
        AstExpr *expr =
            FORMS[i].convert ? FORMS[i].convert(p, node) : add_named_children(p, start(p, FORMS[i].kind, node), node);
        p->depth--;
        p->children.count = children;
        return expr;
    }
    syntax_error(p, node, NULL);
}
