// Runs the passes of passes.h on each function, as a call first needs it. A function with a prange is lowered once
// for each Place that it is called from.
#include "lower/passes.h"

static Function *lower_variant(Lowerer *l, Function *checked, Place place, bool offloads) {
    Context *cx = l->cx;
    guard_stack(cx, checked->span);
    Function *function = prepared_copy(l, checked);
    Function *lowered = lowered_signature(cx, function, checked->effects | (offloads ? EFFECT_HOST | EFFECT_FAILS : 0));
    if (!offloads || checked->effects & placed_effects(l))
        map_set_at(&cx->arena, &l->variants[place], checked, lowered);

    // Decide where each prange runs, and in what form.
    serve_iterations(l, function, offloads);
    if (!is_cuda(l) || offloads) multiply_by_reciprocals(l, function);
    if (offloads && checked->effects & EFFECT_PARALLEL) avoid_waits(l, function);
    bool is_listed = offloads && list_live_arrays(cx, function);
    if (offloads)
        place = offload(l, function, place);
    else if (place != PLACE_INNER && checked->effects & EFFECT_PARALLEL && !checked->is_cold)
        share_among_threads(l, function);
    shape_loops(l, function);
    lowered->least_blocks = function->least_blocks;
    if (!offloads && !function->is_cold) function->body = compensate_sums(cx, function->body, false);
    if (!function->is_global) protect_squares(cx, function);

    // Spell out what Python does unasked, in C's terms.
    function->body = with_tests(cx, function->body);
    if (!offloads) is_listed = list_live_arrays(cx, function);
    Expr *heap = take_from_heap(l, function, lowered, is_listed);
    if (is_cuda(l) && !offloads) {
        limit_unrolling(function);
        guard_loop_exits(cx, function);
    }
    lower_expressions(l, function);
    drop_dead_variables(cx, function);
    apply_convention(l, function, lowered, place, heap);
    if (!is_cuda(l)) {
        add_polls(cx, lowered);
        find_large_arrays(cx, lowered);
    }

    // Make the function ready to print.
    place_declarations(cx, lowered);
    ir_verify(cx, lowered, STAGE_LOWERED);
    tidy(cx, lowered);
    PUSH(&cx->arena, l->lowered, lowered);
    return lowered;
}

Function *lower_function(Lowerer *l, Function *checked, Place place) {
    if (!(checked->effects & placed_effects(l)) || checked->is_global || checked->is_outlined) place = PLACE_INNER;
    Function *lowered = map_get_at(&l->variants[place], checked);
    return lowered ? lowered : lower_variant(l, checked, place, is_cuda(l) && place != PLACE_INNER);
}

static Function *lower_export(Lowerer *l, Function *function) {
    bool is_one_thread = is_cuda(l) && function->is_kernel && !(function->effects & placed_effects(l));
    Place place = l->program->options.is_prebuilt ? PLACE_INNER : PLACE_TOP;
    Function *lowered = is_one_thread ? lower_variant(l, function, place, true) : lower_function(l, function, place);
    run_on(l, lowered, SIDE_HOST);
    return lowered;
}

// The functions that an export's entry calls. All but the first may be NULL.
typedef struct {
    Function *function, *guard, *fallback, *assumptions, *as_written, *overlaps;
} Forms;

static Forms lower_forms(Lowerer *l, const Export *export) {
    Forms forms = {lower_export(l, export->function)};
    if (export->overlaps) forms.overlaps = lower_export(l, export->overlaps);
    l->program->is_quiet = true;
    if (export->guard) {
        forms.guard = lower_export(l, export->guard);
        forms.fallback = lower_export(l, export->fallback);
    }
    if (export->assumptions) {
        forms.assumptions = lower_export(l, export->assumptions);
        forms.as_written =
            export->as_written == export->fallback ? forms.fallback : lower_export(l, export->as_written);
    }
    l->program->is_quiet = false;
    return forms;
}

void lower_program(Context *cx, Program *program) {
    Lowerer l = {cx, program};
    Functions roots = {0};
    Forms *forms = NEW_ARRAY(&cx->arena, Forms, program->exports.count);
    EACH(export, program->exports) forms[export_index] = lower_forms(&l, &export);

    // A compiled function that nothing calls is still emitted, for the side that it was written for.
    EACH(function, program->functions) {
        bool on_device = function->is_global || function->sides & SIDE_DEVICE || function->effects & EFFECT_DEVICE;
        PUSH(&cx->arena, roots, lower_function(&l, function, on_device ? PLACE_INNER : PLACE_TOP));
        if (on_device) run_on(&l, LAST(roots), SIDE_DEVICE);
    }
    EACH(root, roots)
        if (!root->sides) run_on(&l, root, SIDE_HOST);

    program->functions = program->has_two_units ? unpack_crossing_tuples(cx, l.lowered) : l.lowered;
    program->stage = STAGE_LOWERED;
    for (int i = 0; i < program->exports.count; i++) {
        Export *export = &program->exports.items[i];
        export->entry = make_entry(&l, export, forms[i].function, false);
        if (forms[i].guard)
            divert_entry(cx, export->entry, forms[i].guard, make_entry(&l, export, forms[i].fallback, true));
        if (forms[i].assumptions)
            divert_entry(cx, export->entry, forms[i].assumptions,
                         make_entry(&l, export, forms[i].as_written, forms[i].guard));
        if (forms[i].overlaps) fail_entry_if(cx, export->entry, forms[i].overlaps);
    }
}
