// Puts a module's text together. The functions are printed first, since they decide what must come before them.
//
//     a lowered Program      becomes      the build command, as a comment, and the includes
//                                         the ABI's types, and the table of error messages
//                                         the support code that the functions use
//                                         the module's own types and prototypes
//                                         its functions, its entries, its exports and its descriptor
//
// In a CUDA module, the functions that both sides run come first, then the device's, and then the host's.
#include "emit/printer.h"
#include "runtime/base/cpu.h"

extern const char ABI_TEXT[];

static const char QUIET_WARNINGS[] =
    "\n// A comparison that some types decide is no mistake in generic code, and no vector leaves this file.\n"
    "#pragma GCC diagnostic ignored \"-Wtautological-compare\"\n#pragma GCC diagnostic ignored \"-Wtype-limits\"\n"
    "#pragma GCC diagnostic ignored \"-Wpsabi\"\n"
    "#ifndef __clang__\n#pragma GCC diagnostic ignored \"-Wbool-compare\"\n#endif\n";

static void note_callee(Function **callee, void *data) {
    Printer *p = data;
    map_set_at(p->arena, &p->declared, *callee, p);
}

static Map find_called(Printer *p) {
    EACH(function, p->program->functions) ir_visit_callees(function->body, note_callee, p);
    EACH(export, p->program->exports) ir_visit_callees(export.entry->body, note_callee, p);
    Map called = p->declared;
    p->declared = (Map){0};
    return called;
}

void add_for_side(const Printer *p, Text *out, Side side, const char *text) {
    if (!p->cuda || side == SIDE_BOTH || !*text)
        text_add(out, text);
    else if (side == SIDE_DEVICE)
        text_format(out, DEVICE_OPENING "\n\n%s" DEVICE_CLOSING "\n\n", text);
    else
        text_format(out, HOST_OPENING "\n\n%s" HOST_CLOSING "\n\n", text);
}

static void print_directive(Printer *p, const char *line) {
    print_line(p, NO_SPAN, line);
    print_line(p, NO_SPAN, "");
}

static void print_side(Printer *p, Side side, const Map *called) {
    p->side = side;
    EACH(function, p->program->functions) {
        if (p->cuda && function->sides != side) continue;
        const char *prefix = arena_format(p->arena, "%s%s", function_prefix(p, function),
                                          map_get_at(called, function) ? "" : "__attribute__((unused)) ");
        bool is_inner = is_in_inner_unit(p, function);
        if (is_inner) callee_name(p, function); // so that the other unit has its prototype
        if (is_inner) print_directive(p, "#ifdef " INNER_UNIT);
        print_function(p, function, prefix, map_get_at(&p->function_names, function));
        if (is_inner) print_directive(p, "#endif");
    }
}

// Prints all that comes before a CUDA module's host functions.
static void print_device_code(Printer *p, const Map *called) {
    print_side(p, SIDE_BOTH, called);
    print_directive(p, DEVICE_OPENING);
    print_side(p, SIDE_DEVICE, called);
    print_directive(p, DEVICE_CLOSING);
    print_directive(p, HOST_OPENING);
    EACH(function, p->program->functions)
        if (function->is_global && map_get_at(called, function)) print_launcher(p, function);
}

static void print_functions(Printer *p) {
    const Program *program = p->program;
    EACH(function, program->functions) {
        bool is_exported = map_get(&p->globals, arena_format(p->arena, "%s_%s", p->result.name, function->name));
        const char *name =
            is_exported && !function->is_outlined ? arena_format(p->arena, "%s_body", function->name) : function->name;
        map_set_at(p->arena, &p->function_names, function, (void *)global_name(p, name));
    }

    p->result.only_launches = !program->includes.count;
    EACH(function, program->functions)
        if (function->sides & SIDE_HOST && !ir_is_library(function) &&
            (ir_has(function->body, STMT_FOR) || ir_has(function->body, STMT_WHILE) ||
             function->effects & EFFECT_RECURSES))
            p->result.only_launches = false;

    Map called = find_called(p);
    if (p->cuda) print_device_code(p, &called);
    print_side(p, SIDE_HOST, &called);
    if (program->has_two_units) print_directive(p, "#ifndef " INNER_UNIT);
    EACH(export, program->exports) print_function(p, export.entry, "static ", entry_name(p, &export));

    if (p->cuda) text_add(p->out, LINKAGE_OPENING);
    if (program->options.debug) text_add(p->out, "#line 1 \"<descriptor>\"\n");
    if (!program->is_only_loaded) text_add(p->out, exports_text(p));
    text_add(p->out, descriptor_text(p));
    if (p->cuda) text_add(p->out, LINKAGE_CLOSING "\n" HOST_CLOSING "\n");
    if (program->has_two_units) text_add(p->out, "#endif\n");
}

static const char *sites_text(Printer *p) {
    Text out = {p->arena};
    text_add(&out, "static const struct {\n    const char *message;\n    bool from_cuda;\n} ndt_sites[] = {\n");
    text_add(&out, p->cuda ? "    {\"the device failed\", true},\n" : "    {\"\", false},\n");
    EACH(site, p->program->sites)
        text_format(&out, "    {%s, %s},\n", string_literal(p, site->message), site->from_cuda ? "true" : "false");
    text_add(&out, "};\n\n");
    return out.data;
}

static const char *foreign_prototypes(Printer *p) {
    Text out = {p->arena};
    EACH(function, p->program->prototypes) {
        if (!map_get(&p->result.foreign, function->name)) continue;
        // The parentheses keep a header's macro of the same name out of it.
        const char *name = c_function_name(p, function->name);
        text_add(&out, function_head(p, function, "", arena_format(p->arena, "(%s)", name)));
        text_format(&out, name == function->name ? ";\n\n" : " __asm__(\"%s\");\n\n", function->name);
        leave_scope(p, 0);
    }
    if (!p->cuda || !out.length) return text_string(&out);
    return arena_format(p->arena, LINKAGE_OPENING "%.*s" LINKAGE_CLOSING "\n", (int)out.length - 1, out.data);
}

static void print_build_command(const Printer *p, Text *out) {
    bool strict = p->program->options.strict_fp;
    if (p->cuda) {
        const char *arch = p->result.needs_hopper ? "-gencode=arch=compute_90a,code=sm_90a" : "-arch=native";
        text_format(out, "nvcc -O3 %s -Xcompiler -fno-strict-aliasing%s\n", arch, strict ? " --fmad=false" : "");
    } else {
        const char *width = NDT_IS_ARM ? "" : " " WIDEST_VECTORS;
        text_format(out, "cc -march=native -fopenmp " CPU_FLAGS " -ffp-contract=%s%s\n", strict ? "off" : "fast",
                    width);
    }
}

// A user's include is a piece of C, a header's name in brackets or quotes, or a bare name.
static void print_include(Text *out, const char *line) {
    if (strpbrk(line, "#;}"))
        text_format(out, "%s\n", line);
    else if (strpbrk(line, "<\""))
        text_format(out, "#include %s\n", line);
    else
        text_format(out, "#include \"%s\"\n", line);
}

static void print_preamble(Printer *p, Text *out, const Support *support) {
    text_format(out,
                "// Generated by ndtc from %s. It needs nothing of ndtc's, and is meant to be built with:\n//     ",
                string_literal(p, p->program->source->name));
    print_build_command(p, out);

    if (p->cuda)
        text_add(out, support->dialects);
    else
        text_add(out, "#include <math.h>\n#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n");
    if (!p->cuda && (p->prints || support->needs_stdio)) text_add(out, "#include <stdio.h>\n");
    EACH(line, p->program->includes) print_include(out, line);

    if (!p->cuda) text_add(out, QUIET_WARNINGS);
    if (p->shadowing.entries.count) text_add(out, "\n// The kernel's own names come before any header's macros.\n");
    EACH(entry, p->shadowing.entries)
        if (!map_get(&p->result.foreign, entry.key)) text_format(out, "#undef %s\n", (const char *)entry.key);
    text_add_char(out, '\n');
}

Emitted emit_program(Context *cx, const Program *program) {
    Arena *arena = &cx->arena;
    Text code = {arena}, out = {arena};
    Printer p = {
        .cx = cx,
        .arena = arena,
        .program = program,
        .cuda = program->options.target == NDT_CUDA,
        .result = {.name = emit_module_name(cx, program->name)},
        .side = SIDE_HOST,
        .out = &code,
        .abi_types = {arena},
        .own_types = {arena},
    };
    for (int side = 0; side <= SIDE_BOTH; side++) p.prototypes[side] = (Text){arena};

    p.result.header = header_text(&p);
    print_functions(&p);
    p.result.uses_threads |= program->includes_openmp;
    const char *foreign = foreign_prototypes(&p);
    Support support = link_support(&p);

    print_preamble(&p, &out, &support);
    if (program->shared_alignment)
        add_for_side(&p, &out, SIDE_DEVICE,
                     arena_format(arena, "extern __shared__ __align__(%d) char ndt_dynamic_shared[];\n\n",
                                  program->shared_alignment));
    text_format(&out, "%s\n%s", strstr(ABI_TEXT, "#ifndef"), text_string(&p.abi_types));
    if (support.needs_sites) add_for_side(&p, &out, SIDE_HOST, sites_text(&p));
    text_format(&out, "%s%s", support.text, text_string(&p.own_types));
    add_for_side(&p, &out, SIDE_HOST, foreign);
    for (int side = 0; side <= SIDE_BOTH; side++)
        if (p.prototypes[side].length)
            add_for_side(&p, &out, side, arena_format(arena, "%s\n", p.prototypes[side].data));

    p.result.first_line = 1;
    for (const char *at = out.data; (at = strchr(at, '\n')); at++) p.result.first_line++;
    text_add(&out, code.data);
    p.result.source = out.data;
    return p.result;
}
