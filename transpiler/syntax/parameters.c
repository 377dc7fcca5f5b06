// Converts parameters, type parameters and annotations.
#include "syntax/parser.h"

enum { MOST_PARAMETERS = 1000 };

AstExpr *convert_annotation(Parser *p, TSNode node, int allowed) {
    if (ts_node_is_null(node)) return NULL;
    AstExpr *expr = parse_span(p, node_span(p, node));
    check_placement(p, expr, allowed);
    return expr;
}

static AstParam convert_parameter(Parser *p, TSNode node) {
    TSNode annotation = node_field(node, "type");
    AstParam param = {.fallback = convert_placed(p, node_field(node, "value"), PLACE_PLAIN)};
    if (param.fallback || !ts_node_is_null(annotation)) node = ts_node_named_child(node, 0);
    if (node_is(node, "list_splat_pattern")) param.kind = PARAM_REST;
    if (node_is(node, "dictionary_splat_pattern")) param.kind = PARAM_KEYWORD_REST;
    if (param.kind != PARAM_EITHER) node = ts_node_named_child(node, 0);
    param.name = node_name(p, node);
    param.span = node_span(p, node);
    param.annotation = convert_annotation(p, annotation, PLACE_PLAIN | (param.kind == PARAM_REST ? ALLOW_STAR : 0));
    return param;
}

static void add_parameter(Parser *p, AstParams *params, Map *names, AstParam param) {
    if (params->count == MOST_PARAMETERS)
        fail_at(p->cx, param.span, "a definition can have at most %d parameters", MOST_PARAMETERS);
    if (map_get(names, param.name)) fail_at(p->cx, param.span, "duplicate parameter '%s'", param.name);
    if (params->count && LAST(*params).fallback && !param.fallback && param.kind == PARAM_EITHER)
        fail_at(p->cx, param.span, "a parameter without a default follows one with a default");
    map_set(&p->cx->arena, names, param.name, params);
    PUSH(&p->cx->arena, *params, param);
}

AstParams convert_parameters(Parser *p, TSNode node) {
    AstParams params = {0};
    Map names = {0};
    bool starred = false, needs_keyword = false;
    EACH(child, node_children(p, node)) {
        if (!ts_node_is_named(child)) continue;
        if (params.count && LAST(params).kind == PARAM_KEYWORD_REST) syntax_error(p, child, "nothing can follow '**'");
        if (node_is(child, "positional_separator")) {
            if (starred || !params.count || params.items[0].kind == PARAM_POSITIONAL)
                syntax_error(p, child, "'/' cannot stand here");
            for (int i = 0; i < params.count; i++) params.items[i].kind = PARAM_POSITIONAL;
            continue;
        }
        AstParam param =
            node_is(child, "keyword_separator") ? (AstParam){.kind = PARAM_REST} : convert_parameter(p, child);
        if (starred && param.kind == PARAM_REST) syntax_error(p, child, "only one '*' can stand among parameters");
        if (starred && param.kind == PARAM_EITHER) param.kind = PARAM_KEYWORD;
        starred |= param.kind == PARAM_REST;
        needs_keyword = !param.name || (needs_keyword && param.kind != PARAM_KEYWORD);
        if (param.name) add_parameter(p, &params, &names, param);
    }
    if (needs_keyword) syntax_error(p, node, "a named parameter must follow a bare '*'");
    return params;
}

AstParams convert_type_parameters(Parser *p, TSNode node) {
    AstParams params = {0};
    Map names = {0};
    EACH(child, node_children(p, node)) {
        if (!ts_node_is_named(child)) continue;
        TSNode name = ts_node_named_child(child, 0);
        AstParam param = {0};
        if (node_is(name, "constrained_type")) {
            param.annotation = convert_annotation(p, ts_node_named_child(name, 1), PLACE_PLAIN);
            name = ts_node_named_child(ts_node_named_child(name, 0), 0);
        }
        if (node_is(name, "splat_type") || node_is(name, "list_splat"))
            fail_with_help(p->cx, node_span(p, name), "name each type parameter",
                           "a starred type parameter is not supported");
        param.name = node_name(p, name);
        param.span = node_span(p, name);
        add_parameter(p, &params, &names, param);
    }
    return params;
}
