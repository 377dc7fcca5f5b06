// Picks, from the files in support/, the pieces that a module uses.
//
//     a call of ndt_min_f32      takes      the piece ndt_min_T, with float for TYPE, after the piece NDT_INLINE
//
// A piece starts with a line `//: NAME [CONDITION]` and ends at a blank line. The first whose name and condition fit is
// taken. A name that ends in _T stands for one with a dtype there, and the piece's placeholders are filled in for it.
// A piece comes after those that its code names, and after one that a second line `//+ NAME` asks for.
#include "emit/printer.h"

#include <ctype.h>

extern const char SUPPORT_TEXT[];

typedef struct Piece {
    const char *condition, *text;
    const char *companion; // the name in its `//+` line, or NULL
    struct Piece *next;    // the next piece with the same name
} Piece;

typedef struct {
    Printer *p;
    Map pieces, done;
    Text out;
} Linker;

static void index_pieces(Linker *l) {
    Arena *arena = l->p->arena;
    for (const char *at = SUPPORT_TEXT; (at = strstr(at, "\n//: "));) {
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

static void link_names_in(Linker *l, const char *text);

static void link_name(Linker *l, const char *name) {
    Printer *p = l->p;
    if (map_get(&l->done, name)) return;
    map_set(p->arena, &l->done, name, l);

    const Type *type = NULL;
    const char *suffix = strrchr(name, '_') + 1;
    for (int i = 0; i < NDT_DTYPE_COUNT; i++)
        if (same_text(suffix, ndt_dtypes[i].name)) type = &NUMBER_TYPES[i];
    if (type && suffix == name + 4) type_name(p, type); // ndt_f16 and ndt_bf16

    const Piece *piece = map_get(&l->pieces, name);
    bool generic = !piece && type;
    if (generic) piece = map_get(&l->pieces, arena_format(p->arena, "%.*sT", (int)(suffix - name), name));
    while (piece && !holds(p, piece->condition, type)) piece = piece->next;
    if (!piece) return;

    const char *text = generic ? fill(p, piece->text, type) : piece->text;
    if (piece->companion) link_name(l, piece->companion);
    link_names_in(l, text);
    text_format(&l->out, "%s\n", text);
}

// Links each ndt_ or NDT_ name that `text` uses outside its comments and strings.
static void link_names_in(Linker *l, const char *text) {
    while (*text) {
        size_t length = word_length(text);
        if (starts_with(text, "ndt_") || starts_with(text, "NDT_"))
            link_name(l, arena_string(l->p->arena, text, length));
        if (starts_with(text, "//")) length = strcspn(text, "\n");
        if (*text == '"')
            for (length = 1; text[length] && text[length] != '"';) length += text[length] == '\\' ? 2 : 1;
        text += length + (text[length] && (!length || *text == '"'));
    }
}

const char *use_support(Printer *p, const char *name) {
    map_set(p->arena, &p->support, name, p);
    return name;
}

Support link_support(Printer *p) {
    Linker linker = {p, .out = {p->arena}};
    index_pieces(&linker);
    EACH(entry, p->support.entries) link_name(&linker, entry.key);
    bool needs_sites = map_get(&linker.done, "ndt_sites");
    return (Support){text_string(&linker.out), needs_sites, needs_sites || map_get(&linker.done, "ndt_flush")};
}
