// Writes a bundle into a folder that may hold an earlier one, and files of the user's.
//
// A module's name has its checksum, so it replaces nothing. The manifest is renamed into place last, and only then do
// the files go that the earlier one alone listed.
#include "build/output.h"
#include "bundle/internal.h"
#include "host/host.h"
#include "runtime/abi/bundle.h"
#include "runtime/base/text.h"

#include <unistd.h>

typedef struct {
    const Precompile *task;
    const char *folder, *depfile;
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
    Context *cx = w->task->cx;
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
    write_file(cx, path_join(&cx->arena, w->folder, file), library, 0777);
    w->bytes += library.length;
    EACH(path, w->built.dependencies)
        if ((path_index || !member->request.wanted.with_imports) && !strings_contain(w->sources, path))
            PUSH(&cx->arena, w->sources, arena_format(&cx->arena, "%s", path));
}

static void write_all(void *data) {
    Writer *w = data;
    Context *cx = w->task->cx;
    for (w->member = w->members.items; w->member < w->members.items + w->members.count; w->member++) {
        ndt_status status = run_compiler(&w->scratch, fetch_member, w);
        if (status) w->task->show_failure(ndt_error_message());
        bool is_written = !status && attempt_all(cx, write_member, w);
        context_free(&w->scratch);
        if (!is_written) unwind(cx);
    }
    text_add(&w->manifest, "end\n");
    w->rule = prepare_depfile(cx, w->depfile, w->path, w->sources);
    write_file(cx, w->path, (Bytes){w->manifest.data, w->manifest.length}, 0666);
}

static void remove_unlisted(const Writer *w, const char *dropped, const char *kept) {
    Arena *arena = &w->task->cx->arena;
    Map seen = {0};
    EACH(line, split_text(arena, dropped, '\n')) {
        const char *file = strrchr(line, ' '), *suffix = strrchr(line, '.');
        if (!file || !suffix || !same_text(suffix, ".so") || strchr(file, '/') || map_get(&seen, file)) continue;
        map_set(arena, &seen, file, &seen);
        if (!strstr(kept, file)) unlink(path_join(arena, w->folder, file + 1));
    }
}

Bundled write_bundle(const Precompile *task, const char *folder, const char *depfile, const char *targets,
                     Members members) {
    Arena *arena = &task->cx->arena;
    Writer w = {task, folder, depfile, members, path_join(arena, folder, NDT_MANIFEST), {arena}};
    claim_output(task->cx, w.path, OUTPUT_MANIFEST);
    const char *earlier = file_read(arena, w.path, LARGEST_FILE).data;
    earlier = earlier ? ndt_clean_text((char *)earlier) : "";
    EACH(path, task->records) PUSH(arena, w.sources, path);
    text_format(&w.manifest, NDT_MANIFEST_HEADING "%d\n%s", NDT_BUNDLE_VERSION, targets);
    bool is_written = attempt_all(task->cx, write_all, &w);
    remove_unlisted(&w, is_written ? earlier : w.manifest.data, is_written ? w.manifest.data : earlier);
    if (!is_written) unwind(task->cx);
    write_depfile(task->cx, depfile, w.rule);
    return (Bundled){members.count, w.bytes};
}
