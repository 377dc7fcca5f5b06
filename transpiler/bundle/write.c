// Writes a bundle's modules and its manifest, whose format is in runtime/abi/bundle.h. For example:
//
//     out/ndt-bundle.txt
//     out/ndt_ops.any.CHECKSUM.so
//     out/gates.x86-64-v3.CHECKSUM.so
//
// The folder may hold an earlier bundle and files of the user's, and it holds a whole bundle at every moment. A
// module's name includes its checksum, so writing it changes no earlier module. The manifest is renamed into place
// last, and only then are the files removed that the earlier manifest alone listed.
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
    const char *path; // of the manifest
    Text manifest;
    Strings sources;  // the files that the depfile lists
    const char *rule; // the depfile's text
    size_t bytes;

    // The member that is being written has its own context, since all the members may not fit in one arena.
    Context scratch;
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
    EACH(path, w->built.dependencies) {
        bool is_embedded = path_index == 0 && member->request.wanted.with_imports; // The library is no file on disk.
        if (!is_embedded && !strings_contain(w->sources, path))
            PUSH(&cx->arena, w->sources, arena_format(&cx->arena, "%s", path));
    }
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

// Removes the modules that the manifest `dropped` lists and the manifest `kept` does not.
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
    Writer w = {
        .task = task,
        .folder = folder,
        .depfile = depfile,
        .members = members,
        .path = path_join(arena, folder, NDT_MANIFEST),
        .manifest = {arena},
    };
    claim_output(task->cx, w.path, OUTPUT_MANIFEST);
    const char *earlier = file_read(arena, w.path, LARGEST_FILE).data;
    earlier = earlier ? ndt_clean_text((char *)earlier) : "";
    EACH(path, task->records) PUSH(arena, w.sources, path);
    text_format(&w.manifest, NDT_MANIFEST_HEADING "%d\n%s", NDT_BUNDLE_VERSION, targets);
    if (!attempt_all(task->cx, write_all, &w)) {
        remove_unlisted(&w, w.manifest.data, earlier);
        unwind(task->cx);
    }
    remove_unlisted(&w, earlier, w.manifest.data);
    write_depfile(task->cx, depfile, w.rule);
    return (Bundled){.modules = members.count, .bytes = w.bytes};
}
