// Writes a bundle into a folder that may hold an earlier one, and files of the user's.
//
// A module's name has its checksum, so it replaces nothing. The manifest is renamed into place last, and only then do
// the files go that the earlier one alone listed.
#include "bundle.h"
#include "cli/cli.h"
#include "host/host.h"
#include "text.h"

#include <stdio.h>
#include <unistd.h>

typedef struct {
    const Invocation *in;
    Members members;
    const char *path; // the manifest's
    Text manifest;
    Strings sources;
    const char *rule; // the depfile's
    size_t bytes;
    Context scratch; // for one member, since together they may be larger than an arena can be
    const Member *member;
    Built built;
} Writer;

static void fetch_member(void *data) {
    Writer *w = data;
    w->built = build_module(&w->scratch, &w->member->request);
    if (w->built.temporary) remove_tree(w->built.temporary);
}

static void write_member(void *data) {
    Writer *w = data;
    Context *cx = w->in->cx;
    const Member *member = w->member;
    const char *arch = member->program ? member->request.arch : "any";
    Bytes library = w->built.library;
    const char *file = arena_format(&cx->arena, "%.100s.%.100s" NDT_CHECKSUM_FORMAT, member->module, arch,
                                    ndt_checksum(library.data, library.length));
    Parts parts = member->request.wanted.parts;
    if (!parts.count) text_format(&w->manifest, "module %s %s in %s\n", arch, member->module, file);
    EACH(part, parts)
        text_format(&w->manifest, "part %s %s in %s\n", arch, show_part(member->program, member->module, &part).text,
                    file);
    write_file(cx, path_join(&cx->arena, w->in->output, file), library, 0777);
    w->bytes += library.length;
    EACH(path, w->built.dependencies)
        if ((path_index || !member->request.wanted.with_imports) && !strings_contain(w->sources, path))
            PUSH(&cx->arena, w->sources, arena_format(&cx->arena, "%s", path));
}

static void write_all(void *data) {
    Writer *w = data;
    Context *cx = w->in->cx;
    for (w->member = w->members.items; w->member < w->members.items + w->members.count; w->member++) {
        ndt_status status = run_compiler(&w->scratch, fetch_member, w);
        if (status) fprintf(stderr, "%s\n", ndt_error_message());
        bool is_written = !status && attempt_all(cx, write_member, w);
        context_free(&w->scratch);
        if (!is_written) unwind(cx);
    }
    text_add(&w->manifest, "end\n");
    w->rule = prepare_depfile(w->in, w->path, w->sources);
    write_file(cx, w->path, (Bytes){w->manifest.data, w->manifest.length}, 0666);
}

static void remove_unlisted(const Invocation *in, const char *dropped, const char *kept) {
    Arena *arena = &in->cx->arena;
    Map seen = {0};
    EACH(line, split_text(arena, dropped, '\n')) {
        const char *file = strrchr(line, ' '), *suffix = strrchr(line, '.');
        if (!file || !suffix || !same_text(suffix, ".so") || strchr(file, '/') || map_get(&seen, file)) continue;
        map_set(arena, &seen, file, &seen);
        if (!strstr(kept, file)) unlink(path_join(arena, in->output, file + 1));
    }
}

void write_bundle(const Invocation *in, const char *targets, Members members) {
    Arena *arena = &in->cx->arena;
    Writer w = {in, members, path_join(arena, in->output, NDT_MANIFEST), {arena}};
    claim_output(in->cx, w.path, OUTPUT_MANIFEST);
    const char *earlier = file_read(arena, w.path, LARGEST_FILE).data;
    earlier = earlier ? ndt_clean_text((char *)earlier) : "";
    EACH(path, in->records) PUSH(arena, w.sources, path);
    text_format(&w.manifest, NDT_MANIFEST_HEADING "%d\n%s", NDT_BUNDLE_VERSION, targets);
    bool is_written = attempt_all(in->cx, write_all, &w);
    remove_unlisted(in, is_written ? earlier : w.manifest.data, is_written ? w.manifest.data : earlier);
    if (!is_written) unwind(in->cx);
    write_depfile(in, w.rule);
    printf("bundled %d modules, %zu KiB, in %s\n", members.count, (w.bytes + 1023) >> 10, in->output);
}
