// Puts what NVRTC has made into a module's section .ndt.gpu.
//
// The section is either assembled from NVRTC's files, or reserved empty and filled in the linked file. The second way
// wastes some space, but lets the link run beside NVRTC and not after it.
#include "build/gpu_toolchain.h"
#include "build/run_nvrtc.h"

// Reserved room starts with this, so that it can be found. Its size keeps the results aligned.
static const char MARK[32] = "\001room for the device's code\002";

enum { VERSION, CUBIN, PTX, RESULT_COUNT };
enum { ALIGNMENT = 16 };

static const struct {
    const char *symbol, *file;
} results[] = {
    [VERSION] = {"ndt_cuda_version", NVRTC_VERSION_FILE},
    [CUBIN] = {"ndt_cubin", NVRTC_CUBIN_FILE},
    [PTX] = {"ndt_ptx", NVRTC_PTX_FILE},
};

// A cubin is seldom longer than the module's source, and PTX seldom twice as long.
static size_t room_for(DeviceSection section, int result) {
    if (result == VERSION || (result == PTX && !section.has_ptx)) return ALIGNMENT;
    return (section.source_length / ALIGNMENT + 1) * ALIGNMENT * (result == PTX ? 2 : 1);
}

const char *device_section_text(Arena *arena, DeviceSection section, bool reserves) {
    Text text = {arena};
    text_format(&text, ".section .note.GNU-stack, \"\", %%progbits\n.section .ndt.gpu, \"a\", %%progbits\n.balign %d\n",
                ALIGNMENT);
    for (size_t i = 0; reserves && i < sizeof MARK; i++) text_format(&text, ".byte %d\n", MARK[i]);
    for (int i = 0; i < RESULT_COUNT; i++) {
        const char *symbol = results[i].symbol;
        text_format(&text, ".globl %s\n.hidden %s\n.balign %d\n%s:\n", symbol, symbol, ALIGNMENT, symbol);
        if (reserves)
            text_format(&text, ".zero %zu\n", room_for(section, i));
        else if (i != PTX || section.has_ptx)
            text_format(&text, ".incbin \"%s\"\n", results[i].file);
    }
    text_add(&text, ".byte 0\n");
    return text.data;
}

bool fill_device_section(Arena *arena, DeviceSection section, const char *folder, Bytes library) {
    const char *end = library.data + library.length;
    char *at = memmem(library.data, library.length, MARK, sizeof MARK);
    if (!at) return false;
    at += sizeof MARK;
    if (memmem(at, (size_t)(end - at), MARK, sizeof MARK)) return false;
    for (int i = 0; i < (section.has_ptx ? RESULT_COUNT : PTX); i++) {
        Bytes result = file_read(arena, path_join(arena, folder, results[i].file), room_for(section, i));
        if (!result.data) return false;
        memcpy(at, result.data, result.length);
        at += room_for(section, i);
    }
    return true;
}
