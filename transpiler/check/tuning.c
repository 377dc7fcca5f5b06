// Reads stdlib/_tuning.py, which lists the loops and tiles that ops are compiled with, for the module's descriptor.
#include "check/ops.h"

static int32_t field_of(Evaluator *ev, Span span, Value record, const char *name) {
    return (int32_t)ITEM(record, field_position(ev->cx, span, record.type, name)).integer;
}

const ndt_tuning_info *read_tuning(Evaluator *ev, Span span) {
    Value loops = eval_import(ev, span, "ndt._tuning", "LOOPS"), shapes = eval_import(ev, span, "ndt._tuning", "TILES");

    ndt_kind_info *kinds = NEW_ARRAY(ev->arena, ndt_kind_info, NDT_LOOP_KIND_COUNT);
    EACH(entry, loops.table->entries) {
        const Pair *loop = entry.value;
        int kind = ndt_loop_kind_named(loop->key.text);
        if (kind < 0) fail_at(ev->cx, span, "internal error: libndt has no kind of loop '%s'", loop->key.text);
        kinds[kind].devices = (uint32_t)(field_of(ev, span, loop->value, "on_cpu") << NDT_CPU |
                                         field_of(ev, span, loop->value, "on_gpu") << NDT_CUDA);
        kinds[kind].longest_row = field_of(ev, span, loop->value, "longest_row");
    }

    if (shapes.items->count > NDT_MOST_TILES)
        fail_at(ev->cx, span, "internal error: a product's variant has room for %d tiles", NDT_MOST_TILES);
    ndt_tile_info *tiles = NEW_ARRAY(ev->arena, ndt_tile_info, shapes.items->count);
    EACH(shape, *shapes.items)
        tiles[shape_index] = (ndt_tile_info){
            .rows = field_of(ev, span, shape, "rows"),
            .columns = field_of(ev, span, shape, "columns"),
            .cluster_blocks = field_of(ev, span, shape, "blocks"),
            .speed = field_of(ev, span, shape, "speed"),
            .tma_speed = field_of(ev, span, shape, "tma_speed"),
        };

    ndt_tuning_info *tuning = NEW(ev->arena, ndt_tuning_info);
    *tuning = (ndt_tuning_info){NDT_LOOP_KIND_COUNT, shapes.items->count, kinds, tiles, .widens_halves = true};
    return tuning;
}
