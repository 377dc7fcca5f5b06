// Checks inline PTX. Each use becomes a function of one asm statement, so that the rest of the compiler sees only a
// call. The user's template numbers whole operands, results first, and the asm statement numbers registers:
//
//     ptx[u64]("mov.b64 %0, %1;", (low, high))    has the text    "mov.b64 %0, {%1, %2};"
#include "check/checker.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    Checker *c;
    Function *function;
    Exprs registers;
    Strings spellings; // the text of each operand, in the order that the template numbers them
    VEC(int) params;   // the parameter that each operand is, or -1
} Assembler;

static void add_registers(Assembler *a, Text *spelling, Span span, Expr *value) {
    Context *cx = a->c->cx;
    const Type *type = value->type;
    int members = 0;
    if (type->kind == TYPE_TUPLE) members = type->fields.count;
    if (is_vector(type)) members = (int)type->length;
    for (int i = 0; i < members; i++)
        add_registers(a, spelling, span, is_vector(type) ? ir_lane(cx, value, ir_i64(cx, i)) : ir_member(cx, value, i));
    if (members) return;

    if (type->kind != TYPE_POINTER && (!is_number(type) || type_bits(type) < 16))
        fail_with_help(cx, span,
                       type == T_BOOL ? "pass an i32, and use setp or selp"
                                      : "pass numbers of 16 to 64 bits, pointers, or tuples or vectors of those",
                       "PTX has no register for %s", type->name);
    text_format(spelling, "%s%%%d", spelling->length ? ", " : "", a->registers.count);
    PUSH(&cx->arena, a->registers,
         is_half(type) ? ir_opaque_field(cx, &NUMBER_TYPES[NDT_U16], value, "bits", WHOLE_LIST) : value);
}

// A tuple or a vector is one operand, in braces.
static void add_operand(Assembler *a, Span span, Expr *value, int param) {
    Arena *arena = a->c->arena;
    Text spelling = {arena};
    add_registers(a, &spelling, span, value);
    bool is_group = value->type->kind == TYPE_TUPLE || is_vector(value->type);
    PUSH(arena, a->spellings, is_group ? arena_format(arena, "{%s}", spelling.data) : spelling.data);
    PUSH(arena, a->params, param);
}

// PTX names its destination first, so an address after a comma is only read, unless the instruction is an atomic.
static bool only_reads(const char *text, const char *operand) {
    const char *before = operand, *start = operand;
    while (before > text && isspace((unsigned char)before[-1])) before--;
    if (before == text || before[-1] != '[') return false;
    while (start > text && start[-1] != ';') start--;
    const char *comma = strchr(start, ','), *atomic = strstr(start, "atom."), *barrier = strstr(start, "mbarrier."),
               *hint = strstr(start, "prefetch");
    if (hint && hint < before) return true;
    return comma && comma < before && !(atomic && atomic < before) &&
           !(barrier && barrier < before && !strstr(start, "cp.async"));
}

static const char *expand_template(Assembler *a, Operand template, bool is_pure) {
    Checker *c = a->c;
    Text out = {c->arena};
    const char *text = template.value.text;
    for (const char *at = text; *at;) {
        if (*at & 0x80) fail_at(c->cx, template.span, "PTX takes only ASCII, in its comments too");
        if (*at != '%') {
            text_add_char(&out, *at++);
        } else if (!isdigit((unsigned char)at[1])) { // a special register, with one % or two
            text_add(&out, "%%");
            at += 1 + (at[1] == '%');
        } else {
            char *end = NULL;
            long number = strtol(at + 1, &end, 10);
            if (number >= a->spellings.count)
                fail_with_help(c->cx, template.span,
                               "results are numbered first, then arguments; a tuple counts as one",
                               "the template names %%%ld, but there are only %d operands", number, a->spellings.count);
            int param = a->params.items[number];
            if (param >= 0 && !is_pure && !only_reads(text, at) && type_refers(a->function->params.items[param]->type))
                a->function->written |= (ParamSet)1 << param;
            text_add(&out, a->spellings.items[number]);
            at = end;
        }
    }
    return text_string(&out);
}

static Expr *add_param(Assembler *a, Exprs *passed, Expr *value) {
    Checker *c = a->c;
    if (passed->count == MOST_PARAMS)
        fail_at(c->cx, a->function->span, "ptx() takes at most %d arguments", MOST_PARAMS);
    PUSH(c->arena, a->function->params,
         ir_new_var(c->cx, arena_format(c->arena, "operand%d", a->spellings.count), value->type));
    PUSH(c->arena, *passed, value);
    return ir_var(c->cx, LAST(a->function->params));
}

static void add_input(Assembler *a, Exprs *passed, Operand arg) {
    Checker *c = a->c;
    if (is_constant(arg) && arg.value.kind == VALUE_INT && !arg.value.type) { // an immediate
        PUSH(c->arena, a->spellings, value_repr(c->ev, arg.value));
        PUSH(c->arena, a->params, -1);
        return;
    }
    if (is_constant(arg) && arg.value.kind == VALUE_FLOAT && !arg.value.type)
        fail_with_help(c->cx, arg.span, "give it a type, as in f32(1.5)",
                       "a float literal does not say which register it needs");
    if (arg.kind == OPERAND_LIST) arg.kind = OPERAND_TUPLE;
    Expr *param = add_param(a, passed, materialize(c, arg));
    add_operand(a, arg.span, param, passed->count - 1);
}

Operand call_ptx(Checker *c, Span span, Fields results, Operands args, Strings keywords) {
    Context *cx = c->cx;
    if (!args.count || keywords.items[0] || !is_constant(args.items[0]) || args.items[0].value.kind != VALUE_STRING)
        fail_at(cx, span, "ptx() takes a constant string first");

    const Operand *initial = NULL;
    bool is_pure = false;
    EACH(keyword, keywords) {
        const Operand *arg = &args.items[keyword_index];
        if (keyword && same_text(keyword, "initial") && results.count)
            initial = arg;
        else if (keyword && same_text(keyword, "pure") && is_constant(*arg) && results.count)
            is_pure = value_truth(arg->value);
        else if (keyword)
            fail_at(cx, arg->span, "the keywords of ptx[...]() are initial and a constant pure, and need a result");
    }

    const Type *type = T_VOID;
    if (results.count == 1) type = results.items[0].type;
    if (results.count > 1) type = type_tuple(cx, results);
    Function *function = NEW(c->arena, Function);
    *function = (Function){.name = "ptx", .span = span, .result = type, .is_builtin = true};
    function->effects = EFFECT_DEVICE | EFFECT_SCALAR | (is_pure ? 0 : EFFECT_READS | EFFECT_WRITES);
    function->inlining = INLINE_FORCED;

    Assembler a = {c, function};
    Exprs passed = {0};
    Expr *result = NULL;
    if (results.count)
        result = initial ? add_param(&a, &passed, convert(c, *initial, type))
                         : ir_let(cx, &function->body, span, "result", ir_zero(cx, type));
    for (int i = 0; i < results.count; i++)
        add_operand(&a, span, results.count > 1 ? ir_member(cx, result, i) : result, -1);
    int outputs = a.registers.count;
    for (int i = 1; i < args.count && !keywords.items[i]; i++) add_input(&a, &passed, args.items[i]);

    const char *text = expand_template(&a, args.items[0], is_pure);
    Stmt *stmt = ir_add(cx, &function->body, STMT_ASM, span, a.registers);
    stmt->assembly.text = text;
    stmt->assembly.outputs = outputs;
    stmt->assembly.updates = initial;
    stmt->assembly.needs_hopper = strstr(text, "wgmma.") || strstr(text, "setmaxnreg.");
    stmt->assembly.effects = function->effects;
    if (result) ir_add(cx, &function->body, STMT_RETURN, span, EXPRS(cx, result));
    EACH(arg, passed)
        if (function->written >> arg_index & 1) refuse_const_target(c, span, arg, "ptx");

    // Equal uses share one function, since an unrolled loop repeats a use many times.
    Text key = {c->arena};
    text_format(&key, "ptx %p %d %d %s", (const void *)type, is_pure, initial != NULL, text);
    EACH(arg, passed) text_format(&key, " %p", (const void *)arg->type);
    if (!map_get(&c->unit->instances, key.data)) map_set(c->arena, &c->unit->instances, key.data, function);
    return sequence_call(c, ir_call(cx, map_get(&c->unit->instances, key.data), passed), span);
}
