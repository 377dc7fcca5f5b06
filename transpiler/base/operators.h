// Python's operators, shared by the syntax tree, the evaluator and the IR.
#ifndef NDTC_OPERATORS_H
#define NDTC_OPERATORS_H

#include <stdbool.h>

// Each row has a name, the spellings in Python and in C, and the precedence in C, where higher binds tighter.
// clang-format off
#define OPERATORS(X)            \
    X(ADD, "+", "+", 12)        \
    X(SUB, "-", "-", 12)        \
    X(MUL, "*", "*", 13)        \
    X(DIV, "/", "/", 13)        \
    X(FLOORDIV, "//", "/", 13)  \
    X(MOD, "%", "%", 13)        \
    X(POW, "**", "", 0)         \
    X(MATMUL, "@", "", 0)       \
    X(SHL, "<<", "<<", 11)      \
    X(SHR, ">>", ">>", 11)      \
    X(BIT_AND, "&", "&", 8)     \
    X(BIT_XOR, "^", "^", 7)     \
    X(BIT_OR, "|", "|", 6)      \
    X(EQ, "==", "==", 9)        \
    X(NE, "!=", "!=", 9)        \
    X(LT, "<", "<", 10)         \
    X(LE, "<=", "<=", 10)       \
    X(GT, ">", ">", 10)         \
    X(GE, ">=", ">=", 10)       \
    X(IN, "in", "", 0)          \
    X(NOT_IN, "not in", "", 0)  \
    X(IS, "is", "", 0)          \
    X(IS_NOT, "is not", "", 0)  \
    X(AND, "and", "&&", 5)      \
    X(OR, "or", "||", 4)        \
    X(NEG, "-", "-", 14)        \
    X(POS, "+", "+", 14)        \
    X(INVERT, "~", "~", 14)     \
    X(NOT, "not", "!", 14)
// clang-format on

typedef enum {
#define X(name, python, c, precedence) OP_##name,
    OPERATORS(X)
#undef X
} Operator;

typedef struct {
    const char *python, *c;
    int precedence;
} OperatorInfo;

static inline const OperatorInfo *operator_info(Operator op) {
    static const OperatorInfo table[] = {
#define X(name, python, c, precedence) {python, c, precedence},
        OPERATORS(X)
#undef X
    };
    return &table[op];
}

static inline bool is_comparison(Operator op) {
    return op >= OP_EQ && op <= OP_GE;
}

static inline bool is_bitwise(Operator op) {
    return op >= OP_BIT_AND && op <= OP_BIT_OR;
}

static inline bool is_shift(Operator op) {
    return op == OP_SHL || op == OP_SHR;
}

static inline bool is_logical(Operator op) {
    return op == OP_AND || op == OP_OR;
}

// Says whether a comparison holds, given the sign of left minus right.
static inline bool comparison_holds(Operator op, int order) {
    if (order == 0) return op == OP_EQ || op == OP_LE || op == OP_GE;
    if (order < 0) return op == OP_NE || op == OP_LT || op == OP_LE;
    return op == OP_NE || op == OP_GT || op == OP_GE;
}

#endif
