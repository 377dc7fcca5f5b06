// Checks uses of C: stubs (functions whose body is `...`), names that an included header provides, and printf. The
// checker reads no headers, so a C name takes the type that its context expects. A printf format is rewritten to match
// the types of its arguments:
//
//     printf("%d", n)    to    printf("%lld", (long long)n)    where n is an i64
#include "check/checker.h"

bool allows_c_names(const Checker *c) {
    return c->def->owner && c->def->owner->includes.count;
}

// These stand for i64 and u64 as the expected type of a C name in integer arithmetic. The name is taken at full width,
// so that nothing is lost before the result is converted. Only the C compiler can tell whether it is an integer at all.
static const Type SIGNED_OPERAND = {TYPE_NUMBER, "i64", .dtype = NDT_I64},
                  UNSIGNED_OPERAND = {TYPE_NUMBER, "u64", .dtype = NDT_U64};

const Type *expected_operand_type(const Type *expected) {
    if (!expected || !is_number(expected)) return NULL;
    if (is_float(expected)) return T_F64;
    return expected->dtype == NDT_U64 ? &UNSIGNED_OPERAND : &SIGNED_OPERAND;
}

// Wraps `value` in the C compiler's test that it is an integer. Returns NULL unless `expected` is SIGNED_OPERAND or
// UNSIGNED_OPERAND.
static Expr *integer_operand(Checker *c, Expr *value, const Type *expected) {
    if (expected != &SIGNED_OPERAND && expected != &UNSIGNED_OPERAND) return NULL;
    const Type *type = &NUMBER_TYPES[expected->dtype];
    value->type = type_opaque(c->cx, "auto");
    Exprs args = EXPRS(c->cx, value, ir_string(c->cx, value->c.name));
    return ir_expr(c->cx, EXPR_CAST, type, EXPRS(c->cx, ir_support_call(c->cx, "NDT_INTEGER", value->type, 0, args)));
}

// The system calls after which a loop gives the host a chance to interrupt it.
static const char BLOCKING_CALLS[] =
    "sleep usleep nanosleep clock_nanosleep poll ppoll select epoll_wait read write recv "
    "send accept waitpid sem_wait getchar fgets";

Operand foreign_name(Checker *c, const AstExpr *name, const Type *expected) {
    if (!allows_c_names(c) || !expected || expected->kind > TYPE_POINTER)
        refuse_unknown_name(c->ev, c->scope, name,
                            allows_c_names(c) ? "a name of C's needs a type to take, as in `value: f64 = NAME`" : NULL);
    Expr *expr = ir_c_name(c->cx, name->text, type_opaque(c->cx, "auto"), FROM_USER);
    expr->span = name->span;
    Expr *operand = integer_operand(c, expr, expected);
    return expr_operand(operand ? operand : ir_expr(c->cx, EXPR_CAST, expected, EXPRS(c->cx, expr)), name->span);
}

// The result passes through a variable, since C's own type for it may not be the one that we were told.
Operand foreign_call(Checker *c, Span span, const char *name, const Type *result, Exprs args) {
    Expr *call = ir_c_call(c->cx, name, result, C_EFFECTS, args);
    call->span = span;
    call->c.origin = FROM_USER;
    if (is_one_of(name, BLOCKING_CALLS)) call->c.traits |= CALL_BLOCKS;
    if (strstr(name, "printf")) call->c.traits |= CALL_PRINTS;
    if (same_text(name, "fprintf")) call->c.traits |= CALL_NEEDS_HOST;

    Expr *operand = integer_operand(c, call, result);
    // C++ does not convert a void pointer unasked.
    if (result->kind == TYPE_POINTER && c->unit->program->options.target == NDT_CUDA) {
        call->type = type_opaque(c->cx, "auto");
        operand = ir_cast(c->cx, result, call);
    }
    return sequence_call(c, operand ? operand : call, span);
}

// Returns the intrinsic that a C name such as sqrt or sqrtf stands for, or VALUE_MISSING.
static Value known_function(Checker *c, const char *name) {
    size_t length = strlen(name);
    Value known = {VALUE_INTRINSIC, .intrinsic = intrinsic_find(name)};
    if (!known.intrinsic && name[length - 1] == 'f')
        known = (Value){VALUE_INTRINSIC, T_F32, .intrinsic = intrinsic_find(arena_string(c->arena, name, length - 1))};
    if (!known.intrinsic || known.intrinsic->is_not_c) return (Value){0};
    return !known.type || *known.intrinsic->signature == 'F' ? known : (Value){0};
}

static void add_prototype(Checker *c, Span span, const Signature *signature) {
    const Def *def = signature->def;
    EACH(earlier, c->unit->program->prototypes)
        if (same_text(earlier->name, def->c_name)) return;
    Function *prototype = NEW(c->arena, Function);
    *prototype = (Function){.name = def->c_name, .span = def->ast->span, .result = signature->result};
    EACH(param, signature->params) {
        if (param.kind != VALUE_RUNTIME)
            fail_at(c->cx, span, "the parameters of the C function '%s' need types", def->c_name);
        PUSH(c->arena, prototype->params, ir_new_var(c->cx, def->ast->params.items[param_index].name, param.type));
    }
    PUSH(c->arena, c->unit->program->prototypes, prototype);
}

Operand call_stub(Checker *c, Span span, const Def *def, Values type_args, Operands args, Strings keywords) {
    const AstDef *ast = def->ast;
    Value known = known_function(c, def->c_name);
    Exprs passed = {0};
    if (ast->params.count && LAST(ast->params).kind == PARAM_REST) { // a variadic function, which a header must declare
        EACH(arg, args) PUSH(c->arena, passed, materialize(c, arg));
        const Type *result = ast->result ? eval_annotation(c->ev, def->closure, ast->result, true).type : T_VOID;
        return foreign_call(c, span, def->c_name, result, passed);
    }

    Operands arranged = {arrange_arguments(c, span, def, args, keywords), ast->params.count, 0};
    if (known.kind && (type_args.count || known.intrinsic->effects & EFFECTS_ORDERED))
        return call_intrinsic(c, span, known, arranged);

    infer_type_args(c, span, def, type_args, arranged.items);
    Signature signature = resolve_signature(c->unit, c, def, type_args, arranged.items);
    EACH(param, signature.params) {
        Operand *arg = &arranged.items[param_index];
        PUSH(c->arena, passed, param.kind == VALUE_RUNTIME ? convert(c, *arg, param.type) : materialize(c, *arg));
        *arg = expr_operand(LAST(passed), arg->span);
    }

    if (known.kind && is_number(signature.result))
        return expr_operand(convert(c, call_intrinsic(c, span, known, arranged), signature.result), span);
    if (!type_args.count && !starts_with(def->c_name, "__")) add_prototype(c, span, &signature);
    return foreign_call(c, span, def->c_name, signature.result, passed);
}

// Converts one argument for the conversion that ends at `letter`, and gives the length modifier that matches it.
static Expr *printf_argument(Checker *c, char letter, Operand arg, const char **modifier) {
    *modifier = "";
    if (strchr("eEfFgGaA", letter)) return convert(c, arg, T_F64);
    if (letter == 's') return convert(c, arg, T_STRING);
    if (letter == 'p') return convert(c, arg, type_pointer(c->cx, T_VOID));

    const Type *type = operand_type(c, arg);
    if (!type || !is_integer(type))
        fail_at(c->cx, arg.span, "%%%c prints an integer, not %s", letter, operand_description(arg));
    if (letter == 'c' || letter == '*') return convert(c, arg, T_I32);

    type = type_promote(type);
    bool with_sign = strchr("di", letter);
    if (type_bits(type) == 32 && (!with_sign || is_signed(type))) return as_number(c, arg, with_sign ? T_I32 : T_U32);
    *modifier = "ll";
    return ir_cast(c->cx, type_opaque(c->cx, with_sign ? "long long" : "unsigned long long"), as_number(c, arg, type));
}

static Expr *printf_stream(Checker *c, const AstExpr *call) {
    const AstExpr *stream = call->args.count > 1 ? call->args.items[1] : call;
    if ((stream->kind != AST_NAME && stream->kind != AST_ATTRIBUTE) || !is_one_of(stream->text, "stdout stderr"))
        fail_at(c->cx, stream->span, "fprintf() writes to stdout or stderr");
    return ir_c_name(c->cx, stream->text, type_opaque(c->cx, "FILE *"), FROM_LIBRARY);
}

Operand call_printf(Checker *c, const AstExpr *call, bool has_stream) {
    Context *cx = c->cx;
    Exprs passed = has_stream ? EXPRS(cx, printf_stream(c, call), NULL) : EXPRS(cx, NULL);
    int first = 1 + has_stream, next = 1;
    Operands args = check_exprs(c, (AstExprs){call->args.items + first, call->args.count - first, 0}, NULL);
    if (!args.count || !is_constant(args.items[0]) || args.items[0].value.kind != VALUE_STRING)
        fail_at(cx, call->span, "printf() needs a constant format");

    Text format = {c->arena};
    for (const char *at = args.items[0].value.text; *at; at++) {
        text_add_char(&format, *at);
        if (*at != '%') continue;
        for (bool ended = false; !ended;) {
            size_t options = strspn(++at, "-+ #0123456789.");
            text_append(&format, at, options);
            at += options + strspn(at + options, "hlzjtL");
            const char *modifier = "";
            if (!*at || !strchr("diouxXcspeEfFgGaA*%", *at))
                fail_at(cx, args.items[0].span, "this format has a conversion that is not supported");
            if (*at != '%' && next == args.count)
                fail_at(cx, call->span, "the format needs more arguments than the %d given", args.count - 1);
            if (*at != '%') PUSH(c->arena, passed, printf_argument(c, *at, args.items[next++], &modifier));
            text_format(&format, "%s%c", modifier, *at);
            ended = *at != '*';
        }
    }
    if (next < args.count) fail_at(cx, args.items[next].span, "the format has no conversion for this argument");

    passed.items[has_stream] = ir_string(cx, text_string(&format));
    Expr *print = ir_c_call(cx, has_stream ? "fprintf" : "printf", T_I32, C_EFFECTS, passed);
    print->c.traits = CALL_PRINTS | (has_stream ? CALL_NEEDS_HOST : 0);
    return sequence_call(c, print, call->span);
}
