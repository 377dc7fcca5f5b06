// Stands in for an NVRTC of CUDA 12.2, which knows GPUs from sm_50 to sm_90, or for the release that $MOCK_NVRTC_MAJOR
// names. It compiles nothing: it crashes if $MOCK_CRASH is set, and otherwise fails with its options as its log.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const int ARCHS[] = {50, 75, 80, 89, 90};
static char log_text[1024];

int nvrtcVersion(int *major, int *minor) {
    const char *given = getenv("MOCK_NVRTC_MAJOR");
    *major = given ? (int)strtol(given, NULL, 10) : 12;
    *minor = 2;
    return 0;
}

int nvrtcGetNumSupportedArchs(int *count) {
    *count = sizeof ARCHS / sizeof *ARCHS;
    return 0;
}

int nvrtcGetSupportedArchs(int *archs) {
    memcpy(archs, ARCHS, sizeof ARCHS);
    return 0;
}

int nvrtcCompileProgram(void *program, int count, char **options) {
    if (getenv("MOCK_CRASH")) raise(SIGSEGV);
    for (int i = 0; i < count; i++)
        snprintf(log_text + strlen(log_text), sizeof log_text - strlen(log_text), "%s\n", options[i]);
    (void)program;
    return 1;
}

int nvrtcGetProgramLogSize(void *program, size_t *size) {
    (void)program;
    *size = strlen(log_text) + 1;
    return 0;
}

int nvrtcGetProgramLog(void *program, char *text) {
    (void)program;
    memcpy(text, log_text, strlen(log_text) + 1);
    return 0;
}

#define SUCCEEDS(name)                                                                                                 \
    int name(void) {                                                                                                   \
        return 0;                                                                                                      \
    }

SUCCEEDS(nvrtcCreateProgram)
SUCCEEDS(nvrtcGetCUBINSize)
SUCCEEDS(nvrtcGetCUBIN)
SUCCEEDS(nvrtcGetPTXSize)
SUCCEEDS(nvrtcGetPTX)
