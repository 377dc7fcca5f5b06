// Picks, from the files in support/, the pieces that a module uses.
//
//     a call of ndt_min_f32      takes      the piece ndt_min_T, with float for TYPE, after the piece NDT_INLINE
//
// A piece starts with a line `//: NAME [CONDITION]` and ends at a blank line. The first whose name and condition fit is
// taken. A name that ends in _T stands for one with a dtype there, and the piece's placeholders are filled in for it.
// A piece comes after those that its code names, and after one that a second line `//+ NAME` asks for.
//
// In a CUDA module a piece is for the host, the device or both, as meson.build lists its file; but one that has the
// mark NDT_DEVICE is always the device's. The pieces are printed in
// runs, one for each side in turn, and each piece is in the first run of its side that follows all that it names.
#include "emit/printer.h"

#include <ctype.h>

extern const char SUPPORT_TEXT[], DEVICE_SUPPORT_TEXT[], HOST_SUPPORT_TEXT[];

static const Side SIDE_OF_RUN[] = {SIDE_BOTH, SIDE_DEVICE, SIDE_HOST};

typedef struct Piece {
    const char *condition, *text;
    const char *companion; // the name in its `//+` line, or NULL
    Side side;
    struct Piece *next; // the next piece with the same name
} Piece;

typedef struct {
    Printer *p;
    Map pieces;
    Map done; // from each name that has been linked to the number of its run
    VEC(Text) runs;
} Linker;

static void index_pieces(Linker *l, const char *text, Side side) {
    Arena *arena = l->p->arena;
    for (const char *at = text; (at = strstr(at, "\n//: "));) {
        at += 5;
        size_t name_length = strcspn(at, " \n"), line_length = strcspn(at, "\n");
        const char *name = arena_string(arena, at, name_length), *end = strstr(at, "\n\n");
        Piece *piece = NEW(arena, Piece), *last = map_get(&l->pieces, name);
        piece->condition =
            name_length < line_length ? arena_string(arena, at + name_length + 1, line_length - name_length - 1) : "";
        at += line_length + 1;
        if (starts_with(at, "//+ ")) {
            piece->companion = arena_string(arena, at + 4, strcspn(at + 4, "\n"));
            at = strchr(at, '\n') + 1;
        }
        piece->text = arena_string(arena, at, end ? (size_t)(end + 1 - at) : strlen(at));
        piece->side = strstr(piece->text, "NDT_DEVICE ") ? SIDE_DEVICE : side;

        while (last && last->next) last = last->next;
        if (last)
            last->next = piece;
        else
            map_set(arena, &l->pieces, name, piece);
    }
}

static bool holds(const Printer *p, const char *condition, const Type *type) {
    if (is_one_of(condition, "cpu cuda")) return same_text(condition, "cuda") == p->cuda;
    if (same_text(condition, "sound")) return !p->program->device_can_fail;
    if (same_text(condition, "loaded")) return p->program->is_only_loaded;
    if (same_text(condition, "halved")) return p->program->has_two_units;
    if (same_text(condition, "linked")) return p->program->links_services;
    if (same_text(condition, "fusing")) return !p->cuda && !p->program->options.strict_fp;
    if (same_text(condition, "half")) return type && is_half(type);
    if (same_text(condition, "byte")) return type && type_bits(type) == 8;
    if (same_text(condition, "rich")) {
        EACH(site, p->program->sites)
            if (site->is_rich) return true;
        return false;
    }
    if (!*condition) return true;
    if (!type) return false;
    if (is_float(type)) return same_text(condition, "float");
    return same_text(condition, is_signed(type) ? "signed" : "unsigned");
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') length++;
    return length;
}

// Gives what a placeholder stands for with this type. Any other word comes back unchanged.
static const char *fill_word(Printer *p, const char *word, const Type *type) {
    size_t length = strlen(word);
    int bits = type_bits(type);
    if (length > 2 && same_text(word + length - 2, "_T"))
        return arena_format(p->arena, "%.*s%s", (int)length - 1, word, type->name);
    if (same_text(word, "TYPE") || (same_text(word, "WRAPPING") && is_float(type))) return type_name(p, type);
    if (same_text(word, "WRAPPING")) return bits == 64 ? "uint64_t" : "uint32_t";
    if (same_text(word, "WORD") && bits == 64) return "unsigned long long";
    if (same_text(word, "WORD")) return bits == 32 ? "unsigned" : "unsigned short";
    if (same_text(word, "CTYPE")) return ndt_dtypes[type->dtype].ctype;
    if (same_text(word, "BITS")) return arena_format(p->arena, "%d", bits);
    if (same_text(word, "LOWEST")) return is_signed(type) ? arena_format(p->arena, "INT%d_MIN", bits) : "0";
    if (same_text(word, "HIGHEST")) return arena_format(p->arena, "%sINT%d_MAX", is_signed(type) ? "" : "U", bits);
    return word;
}

static const char *fill(Printer *p, const char *text, const Type *type) {
    Text out = {p->arena};
    while (*text) {
        size_t length = word_length(text);
        if (starts_with(text, "LIBM(")) {
            length = word_length(text + 5);
            text_format(&out, "%.*s%s", (int)length, text + 5, type == T_F32 ? "f" : "");
            text += length + 6;
        } else if (length) {
            text_add(&out, fill_word(p, arena_string(p->arena, text, length), type));
            text += length;
        } else {
            text_add_char(&out, *text++);
        }
    }
    return text_string(&out);
}

static int link_names_in(Linker *l, const char *text);

static int later(int a, int b) {
    return a > b ? a : b;
}

static Side side_of_run(int run) {
    return SIDE_OF_RUN[run % COUNT_OF(SIDE_OF_RUN)];
}

// Returns the run that holds the name's piece, or 0 if it has none.
static int link_name(Linker *l, const char *name) {
    Printer *p = l->p;
    int *run = map_get(&l->done, name);
    if (run) return *run;
    map_set(p->arena, &l->done, name, run = NEW(p->arena, int));

    const Type *type = NULL;
    const char *suffix = strrchr(name, '_') + 1;
    for (int i = 0; i < NDT_DTYPE_COUNT; i++)
        if (same_text(suffix, ndt_dtypes[i].name)) type = &NUMBER_TYPES[i];
    if (type && suffix == name + 4) type_name(p, type); // ndt_f16 and ndt_bf16

    const Piece *piece = map_get(&l->pieces, name);
    bool generic = !piece && type;
    if (generic) piece = map_get(&l->pieces, arena_format(p->arena, "%.*sT", (int)(suffix - name), name));
    while (piece && !holds(p, piece->condition, type)) piece = piece->next;
    if (!piece) return 0;

    const char *text = generic ? fill(p, piece->text, type) : piece->text;
    int first = piece->companion ? link_name(l, piece->companion) : 0;
    first = later(first, link_names_in(l, text));
    while (p->cuda && side_of_run(first) != piece->side) first++;
    while (l->runs.count <= first) PUSH(p->arena, l->runs, {p->arena});
    text_format(&l->runs.items[first], "%s\n", text);
    return *run = first;
}

// Links each ndt_ or NDT_ name that `text` uses outside its comments and strings. Returns the latest of their runs.
static int link_names_in(Linker *l, const char *text) {
    int run = 0;
    while (*text) {
        size_t length = word_length(text);
        if (starts_with(text, "ndt_") || starts_with(text, "NDT_"))
            run = later(run, link_name(l, arena_string(l->p->arena, text, length)));
        if (starts_with(text, "//")) length = strcspn(text, "\n");
        if (*text == '"')
            for (length = 1; text[length] && text[length] != '"';) length += text[length] == '\\' ? 2 : 1;
        text += length + (text[length] && (!length || *text == '"'));
    }
    return run;
}

const char *use_support(Printer *p, const char *name) {
    map_set(p->arena, &p->support, name, p);
    return name;
}

Support link_support(Printer *p) {
    Linker linker = {p};
    index_pieces(&linker, SUPPORT_TEXT, SIDE_BOTH);
    index_pieces(&linker, HOST_SUPPORT_TEXT, SIDE_HOST);
    if (p->cuda) index_pieces(&linker, DEVICE_SUPPORT_TEXT, SIDE_DEVICE);
    EACH(entry, p->support.entries) link_name(&linker, entry.key);
    bool needs_sites = map_get(&linker.done, "ndt_sites");
    Text out = {p->arena};
    EACH(run, linker.runs) add_for_side(p, &out, side_of_run(run_index), text_string(&run));
    return (Support){
        .text = text_string(&out),
        .needs_sites = needs_sites,
        .needs_stdio = needs_sites || map_get(&linker.done, "ndt_flush"),
        .dialects = ((const Piece *)map_get(&linker.pieces, "ndt_dialects"))->text,
    };
}
