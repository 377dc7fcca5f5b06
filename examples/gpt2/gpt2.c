// Greedy text generation with GPT-2, on libndt and a bundle: f32 on the CPU, and bf16 in a CUDA graph on the GPU.
// docs/gpt2.md says how to build and run it.
#ifdef WITH_COMPILER // then KERNELS is kernels.py itself, which is how to try a change and record what it uses
#include <ndtc.h>
#else
#include <ndt.h>
#endif

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_LAYERS = 64, MOST_ARRAYS = 16 * MOST_LAYERS + 64 };

// As convert.py writes it.
typedef struct {
    int64_t layers, heads, width, context, vocabulary, last_token;
} Config;

typedef struct {
    ndt_array *weight, *bias;
} Affine;

typedef struct {
    Affine first_norm, qkv, mix, second_norm, expand, shrink;
    ndt_array *cache, *keys, *values; // the last two are the halves of the first
} Layer;

typedef struct {
    Config config;
    ndt_target target;
    ndt_array *words, *unembed, *places;
    Layer layers[MOST_LAYERS];
    Affine last_norm;
    ndt_array *tokens, *length, *key_length; // the text so far; its length with one axis, and with none
    ndt_array *logits, *best;
    ndt_module *module;
    const ndt_function *embed, *remember, *append;
    const ndt_op *add, *layer_norm, *argmax, *add_gelu, *add_residual;
} Model;

// The activations for some rows: all of the prompt, or one token. The second line has views of the first.
typedef struct {
    ndt_array *x, *normed, *qkv, *attended, *hidden;
    ndt_array *queries, *fresh, *attended_heads, *last_x, *last_normed;
} Rows;

static _Noreturn void die(const char *message) {
    fprintf(stderr, "gpt2: %s\n", message);
    exit(EXIT_FAILURE);
}

static void check(ndt_status status) {
    if (status) die(ndt_error_message());
}

// ---- Arrays, all of which last until the end

static ndt_array *kept[MOST_ARRAYS];
static int kept_count;

static ndt_array *new_array(ndt_dims shape, ndt_dtype dtype, ndt_target target) {
    target.dtype = dtype;
    check(ndt_array_empty(shape, target, &kept[kept_count]));
    return kept[kept_count++];
}

// `strides` is NULL for row-major order.
static ndt_array *view_of(const ndt_array *array, int64_t offset, ndt_dims shape, const int64_t *strides) {
    check(ndt_array_create(ndt_array_buffer(array), ndt_array_describe(array)->dtype, shape, strides,
                           ndt_array_offset(array) + offset, &kept[kept_count]));
    return kept[kept_count++];
}

static void *data_of(const ndt_array *array) {
    return ndt_array_describe(array)->data;
}

static ndt_array *load_vector(const char *folder, const char *name, ndt_dtype dtype, int64_t length) {
    char path[PATH_MAX];
    ndt_array *array;
    snprintf(path, sizeof path, "%s/%s.npy", folder, name);
    check(ndt_array_map(path, &array));
    const ndt_view *view = ndt_array_describe(array);
    if (view->dtype == dtype && view->rank == 1 && view->shape[0] == length) return array;
    fprintf(stderr, "gpt2: %s is not what convert.py writes for this model\n", path);
    exit(EXIT_FAILURE);
}

// ---- Loading

static Config load_config(const char *folder) {
    ndt_array *array = load_vector(folder, "config", NDT_I64, sizeof(Config) / sizeof(int64_t));
    Config c = *(Config *)data_of(array);
    ndt_array_release(array);
    if ((uint64_t)(c.width | c.context | c.vocabulary) >> 24 || c.layers < 1 || c.layers > MOST_LAYERS || c.heads < 1 ||
        c.width % c.heads)
        die("config.npy does not describe a model that this program can run");
    return c;
}

// The .npy format has no bf16, so that file holds the bits as u16.
static ndt_array *load_weights(const Model *m, const char *folder) {
    const Config *c = &m->config;
    int64_t count = c->width * (c->vocabulary + c->context + 2 + c->layers * (12 * c->width + 13));
    if (m->target.device == NDT_CPU) return kept[kept_count++] = load_vector(folder, "f32", NDT_F32, count);
    ndt_array *bits = load_vector(folder, "bf16", NDT_U16, count), *halves;
    check(ndt_array_create(ndt_array_buffer(bits), NDT_BF16, NDT_DIMS(count), NULL, 0, &halves));
    check(ndt_array_convert(halves, m->target, &kept[kept_count]));
    ndt_array_release(bits), ndt_array_release(halves);
    return kept[kept_count++];
}

typedef struct {
    const ndt_array *all;
    int64_t at;
} Weights;

static ndt_array *take(Weights *w, int64_t count, ndt_dims shape, const int64_t *strides) {
    w->at += count;
    return view_of(w->all, w->at - count, shape, strides);
}

static Affine take_norm(Weights *w, int64_t width) {
    ndt_array *weight = take(w, width, NDT_DIMS(width), NULL);
    return (Affine){weight, take(w, width, NDT_DIMS(width), NULL)};
}

// Each output's weights lie together, so one token reads the matrix from start to end.
static Affine take_linear(Weights *w, int64_t inputs, int64_t outputs) {
    ndt_array *weight = take(w, inputs * outputs, NDT_DIMS(inputs, outputs), (int64_t[]){1, inputs});
    return (Affine){weight, take(w, outputs, NDT_DIMS(outputs), NULL)};
}

static void load_model(Model *m, const char *folder) {
    const Config *c = &m->config;
    Weights w = {load_weights(m, folder), 0};
    int64_t width = c->width, size = width / c->heads;
    m->words = take(&w, c->vocabulary * width, NDT_DIMS(c->vocabulary, width), NULL);
    m->unembed = view_of(m->words, 0, NDT_DIMS(width, c->vocabulary), (int64_t[]){1, width});
    m->places = take(&w, c->context * width, NDT_DIMS(c->context, width), NULL);
    for (Layer *layer = m->layers; layer < m->layers + c->layers; layer++) {
        layer->first_norm = take_norm(&w, width);
        layer->qkv = take_linear(&w, width, 3 * width);
        layer->mix = take_linear(&w, width, width);
        layer->second_norm = take_norm(&w, width);
        layer->expand = take_linear(&w, width, 4 * width);
        layer->shrink = take_linear(&w, 4 * width, width);
        layer->cache = new_array(NDT_DIMS(2, c->heads, c->context, size), m->target.dtype, m->target);
        layer->keys = view_of(layer->cache, 0, NDT_DIMS(c->heads, c->context, size), NULL);
        layer->values = view_of(layer->cache, c->context * width, NDT_DIMS(c->heads, c->context, size), NULL);
    }
    m->last_norm = take_norm(&w, width);
    m->tokens = new_array(NDT_DIMS(c->context + 1), NDT_I32, m->target);
    m->length = new_array(NDT_DIMS(1), NDT_I32, m->target);
    m->key_length = view_of(m->length, 0, (ndt_dims){0, NULL}, NULL);
    m->logits = new_array(NDT_DIMS(c->vocabulary), NDT_F32, m->target);
    m->best = new_array(NDT_DIMS(1), NDT_I64, m->target);
}

static void load_kernels(Model *m, const char *path) {
    bool is_half = m->target.dtype == NDT_BF16;
#ifdef WITH_COMPILER
    check(ndtc_load_file(path, m->target.device, 0, NULL, &m->module));
#else
    check(ndt_bundle_load(path, "kernels", m->target.device, &m->module));
#endif
    check(ndt_module_find(m->module, is_half ? "embed_bf16" : "embed_f32", &m->embed));
    check(ndt_module_find(m->module, is_half ? "remember_bf16" : "remember_f32", &m->remember));
    check(ndt_module_find(m->module, "append", &m->append));
    check(ndt_module_find_op(m->module, "add_gelu", &m->add_gelu));
    check(ndt_module_find_op(m->module, "add_residual", &m->add_residual));
    check(ndt_op_find("add", &m->add));
    check(ndt_op_find("layer_norm", &m->layer_norm));
    check(ndt_op_find("argmax", &m->argmax));
}

// ---- The model

// The residual stream, x, is f32 on both devices.
static Rows make_rows(const Model *m, int64_t count) {
    int64_t width = m->config.width, heads = m->config.heads, size = width / heads;
    ndt_dtype dtype = m->target.dtype;
    Rows r;
    r.x = new_array(NDT_DIMS(count, width), NDT_F32, m->target);
    r.normed = new_array(NDT_DIMS(count, width), dtype, m->target);
    r.qkv = new_array(NDT_DIMS(count, 3 * width), dtype, m->target);
    r.attended = new_array(NDT_DIMS(count, width), dtype, m->target);
    r.hidden = new_array(NDT_DIMS(count, 4 * width), dtype, m->target);
    r.queries = view_of(r.qkv, 0, NDT_DIMS(heads, count, size), (int64_t[]){size, 3 * width, 1});
    r.fresh = view_of(r.qkv, width, NDT_DIMS(2, heads, count, size), (int64_t[]){width, size, 3 * width, 1});
    r.attended_heads = view_of(r.attended, 0, NDT_DIMS(heads, count, size), (int64_t[]){size, width, 1});
    r.last_x = view_of(r.x, (count - 1) * width, NDT_DIMS(width), NULL);
    r.last_normed = view_of(r.normed, 0, NDT_DIMS(width), NULL);
    return r;
}

static void apply(const Model *m, const ndt_function *kernel, int count, ndt_array *const *arrays) {
    ndt_operand args[8];
    for (int i = 0; i < count; i++) args[i] = ndt_of(arrays[i]);
    check(ndt_function_apply(kernel, args, count, NULL, 0, m->target.stream));
}

static void normalize(const Model *m, Affine norm, const ndt_array *x, ndt_array *out) {
    const ndt_operand inputs[] = {ndt_of(x), ndt_of(norm.weight), ndt_of(norm.bias)};
    check(ndt_op_call(m->layer_norm, inputs, 3, &out, 1, m->target.stream));
}

// out = finish(x @ weight, bias), and add_residual also takes what `out` held.
static void project(const Model *m, Affine linear, const ndt_op *finish, const ndt_array *x, ndt_array *out) {
    const ndt_operand args[] = {ndt_of(linear.bias), ndt_of(out)};
    ndt_matmul_options options = {.epilogue = {finish, args, finish == m->add_residual ? 2 : 1}};
    check(ndt_matmul(x, linear.weight, &options, &out, m->target.stream));
}

// Reads the last rows of the text, and appends the likeliest token. On the GPU it only queues that work.
static void step(Model *m, Rows r) {
    void *stream = m->target.stream;
    ndt_attention_options seen = {.is_causal = true, .key_length = ndt_of(m->key_length)};
    apply(m, m->embed, 5, (ndt_array *[]){m->tokens, m->length, m->words, m->places, r.x});
    for (const Layer *layer = m->layers; layer < m->layers + m->config.layers; layer++) {
        normalize(m, layer->first_norm, r.x, r.normed);
        project(m, layer->qkv, m->add, r.normed, r.qkv);
        apply(m, m->remember, 3, (ndt_array *[]){r.fresh, m->length, layer->cache});
        check(ndt_attention(r.queries, layer->keys, layer->values, &seen, &r.attended_heads, stream));
        project(m, layer->mix, m->add_residual, r.attended, r.x);
        normalize(m, layer->second_norm, r.x, r.normed);
        project(m, layer->expand, m->add_gelu, r.normed, r.hidden);
        project(m, layer->shrink, m->add_residual, r.hidden, r.x);
    }
    normalize(m, m->last_norm, r.last_x, r.last_normed);
    check(ndt_matmul(r.last_normed, m->unembed, NULL, &m->logits, stream));
    check(ndt_op_reduce(m->argmax, (ndt_operand[]){ndt_of(m->logits)}, 1, NDT_ALL_AXES, true, &m->best, 1, stream));
    apply(m, m->append, 3, (ndt_array *[]){m->best, m->tokens, m->length});
}

// ---- Generating

static const ndt_target HOST = {NDT_F32, NDT_CPU, NULL};

static void set_prompt(Model *m, char *const *words, int count) {
    ndt_array *tokens = new_array(NDT_DIMS(count), NDT_I32, HOST), *length = new_array(NDT_DIMS(1), NDT_I32, HOST);
    for (int i = 0; i < count; i++) {
        char *end;
        long token = strtol(words[i], &end, 10);
        if (*end || end == words[i] || token < 0 || token >= m->config.vocabulary)
            die("a token is a number below the size of the vocabulary; tokens.py makes them from text");
        ((int32_t *)data_of(tokens))[i] = (int32_t)token;
    }
    *(int32_t *)data_of(length) = count;
    check(ndt_array_assign(view_of(m->tokens, 0, NDT_DIMS(count), NULL), ndt_of(tokens), m->target.stream));
    check(ndt_array_assign(m->length, ndt_of(length), m->target.stream));
}

// Prints each token as it comes, and returns how many there were. `logits`, unless NULL, gets a row for each.
static int64_t generate(Model *m, int prompt_length, int64_t most, const ndt_array *logits) {
    void *stream = m->target.stream;
    ndt_array *best = new_array(NDT_DIMS(1), NDT_I64, HOST), *row;
    Rows prompt = make_rows(m, prompt_length), one = make_rows(m, 1);
    ndt_graph *graph = NULL;
    int64_t made = 0;
    for (bool has_ended = false; made < most && !has_ended; made++) {
        if (made == 1 && stream) {
            check(ndt_graph_begin(stream));
            step(m, one);
            check(ndt_graph_end(stream, &graph));
        }
        if (graph)
            check(ndt_graph_launch(graph, stream));
        else
            step(m, made ? one : prompt);
        check(ndt_array_assign(best, ndt_of(m->best), stream));
        int64_t token = *(int64_t *)data_of(best);
        has_ended = token == m->config.last_token;
        printf("%lld\n", (long long)token);
        fflush(stdout);
        if (!logits) continue;
        check(ndt_array_index(logits, &(ndt_subscript){.kind = NDT_AT, .start = made}, 1, &row));
        check(ndt_array_assign(row, ndt_of(m->logits), stream));
        ndt_array_release(row);
    }
    ndt_graph_release(graph);
    return made;
}

static _Noreturn void show_usage(void) {
    fputs("usage: gpt2 [-g] [-n COUNT] [-l LOGITS.npy] [-v] KERNELS MODEL TOKEN...\n"
          "  -g  use the GPU\n  -n  generate at most so many tokens (default 50)\n"
          "  -l  save the logits of each\n  -v  report the GPU memory used\n",
          stderr);
    exit(2);
}

int main(int argc, char **argv) {
    static Model m = {.target = {NDT_F32, NDT_CPU, NULL}};
    const char *logits_path = NULL;
    int64_t most = 50;
    bool is_verbose = false;
    for (int option; (option = getopt(argc, argv, "+gn:l:v")) != -1;) {
        if (option == 'g') m.target = (ndt_target){NDT_BF16, NDT_CUDA, NULL};
        if (option == 'n') most = strtoll(optarg, NULL, 10);
        if (option == 'l') logits_path = optarg;
        if (option == 'v') is_verbose = true;
        if (option == '?') show_usage();
    }
    int count = argc - optind - 2;
    if (count < 1 || most < 1) show_usage();
    const Config *c = &m.config;
    m.config = load_config(argv[optind + 1]);
    if (count > c->context) die("the prompt is longer than the model's context");
    if (most > c->context + 1 - count) most = c->context + 1 - count;
    if (m.target.device == NDT_CUDA) check(ndt_stream_create(&m.target.stream));
    load_kernels(&m, argv[optind]);
    load_model(&m, argv[optind + 1]);
    set_prompt(&m, argv + optind + 2, count);

    ndt_array *logits = logits_path ? new_array(NDT_DIMS(most, c->vocabulary), NDT_F32, HOST) : NULL;
    int64_t made = generate(&m, count, most, logits);
    if (logits) check(ndt_array_save(view_of(logits, 0, NDT_DIMS(made, c->vocabulary), NULL), logits_path, NULL));
    size_t used, reserved;
    check(ndt_pool_measure(&used, &reserved));
    if (is_verbose) fprintf(stderr, "gpt2: the GPU's pool holds %zu bytes, of which %zu are in use\n", reserved, used);

    while (kept_count) ndt_array_release(kept[--kept_count]);
    ndt_stream_release(m.target.stream);
    ndt_module_close(m.module);
    return EXIT_SUCCESS;
}
