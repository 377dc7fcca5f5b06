// Implements sharing.h as a forward dataflow analysis. It follows the links between live names through a function,
// branch by branch, and repeats each loop until it adds no link. A call is followed by way of its callee's summary.
#include "analysis/sharing.h"

enum { MOST_LINKS = 2048 };

// A holder is anything that may hold an object.
typedef struct {
    enum {
        HELD_BY_NAME,     // a Var
        HELD_IN_MEMORY,   // elements of this Type, or with NULL anything outside the function
        HELD_AS_ARGUMENT, // the caller's argument at this position
        HELD_AS_CONSTANT, // a module-level value
        HELD_LOCALLY,     // it was made here, and is no element
        HELD_TWICE,       // two fields of one struct
    } kind;
    const void *what;
} Holder;

// A link says that a name and a holder may have the same object, of one of these classes.
typedef struct {
    Holder holder;
    const Var *name; // the other end. NULL in the links of an expression
    Classes classes;
    Span copy; // where the link stops being a plain second name, or NO_SPAN
} Link;

typedef VEC(Link) Links;

typedef struct {
    Links changed, returned;
    Classes replaced;
    bool embeds;
} Summary;

typedef struct {
    const Var *name;
    Span call;
} Uprooted;

typedef struct {
    SharingCache *cache;
    Context *cx;
    Sharing *result;
    Summary *summary;
    Links links, *at_break, *at_continue;
    Map loop_links;         // from each loop to the links at its top
    Block bindings;         // the assignments to names
    VEC(Uprooted) uprooted; // names whose object a call may overwrite
    bool grew;
} Follower;

Classes class_of(SharingCache *cache, const Type *type) {
    if (!has_trait(type, TRAIT_MUTABLE)) return 0;
    if (!map_get_at(&cache->bits, type))
        map_set_at(&cache->cx->arena, &cache->bits, type, (void *)((uintptr_t)1 << cache->bits.entries.count % 64));
    return (uintptr_t)map_get_at(&cache->bits, type);
}

Classes classes_in(SharingCache *cache, const Type *type) {
    Classes classes = class_of(cache, type);
    if (type->kind == TYPE_TUPLE)
        EACH(field, type->fields) classes |= classes_in(cache, field.type);
    return classes;
}

static bool same_holder(Holder a, Holder b) {
    return a.kind == b.kind && a.what == b.what;
}

static bool is_name(Holder holder, const Var *name) {
    return holder.kind == HELD_BY_NAME && holder.what == name;
}

static bool is_outside(Holder holder) {
    return holder.kind == HELD_IN_MEMORY || holder.kind == HELD_AS_ARGUMENT;
}

static bool may_overlap(Holder a, Holder b) {
    if (a.kind != b.kind || a.kind > HELD_AS_ARGUMENT) return false;
    return a.what == b.what || (a.kind == HELD_IN_MEMORY && (!a.what || !b.what));
}

// Adds the link to the set, and says whether the set grew.
static bool add_link(Follower *f, Links *links, Link link) {
    if (!link.classes) return false;
    for (int i = 0; i < links->count; i++) {
        Link *known = &links->items[i];
        if (known->name != link.name || !same_holder(known->holder, link.holder) ||
            !known->copy.source != !link.copy.source)
            continue;
        bool is_new = link.classes & ~known->classes;
        known->classes |= link.classes;
        return is_new;
    }
    if (links->count == MOST_LINKS) fail_at(f->cx, f->cx->latest, "too many variables here name the same dataclasses");
    PUSH(&f->cx->arena, *links, link);
    return true;
}

static bool add_links(Follower *f, Links *links, Links more) {
    bool is_new = false;
    EACH(link, more) is_new |= add_link(f, links, link);
    return is_new;
}

static Links copy_links(Follower *f, Links links) {
    Links copy = {0};
    EACH(link, links) PUSH(&f->cx->arena, copy, link);
    return copy;
}

static Span either(Span first, Span second) {
    return first.source ? first : second;
}

static const Summary *summary_of(SharingCache *cache, const Function *function);
static Links links_of(Follower *f, const Expr *expr, Classes classes, Span copy);

static bool are_siblings(const Expr *a, const Expr *b) {
    return a->kind == EXPR_FIELD && b->kind == EXPR_FIELD && !ir_same(a, b) && ir_same(ARG(a, 0), ARG(b, 0));
}

static void link_members(Follower *f, Links *links, const Expr *made, Classes classes, Span copy) {
    Span here = either(copy, either(made->span, f->cx->latest));
    Links *members = NEW_ARRAY(&f->cx->arena, Links, made->args.count);
    EACH(arg, made->args) {
        members[arg_index] = links_of(f, arg, classes, here);
        for (int earlier = 0; earlier < arg_index; earlier++)
            EACH(mine, are_siblings(ARG(made, earlier), arg) ? (Links){0} : members[arg_index])
                EACH(theirs, members[earlier])
                    if (mine.holder.kind != HELD_IN_MEMORY && may_overlap(mine.holder, theirs.holder))
                        add_link(f, links, (Link){{HELD_TWICE}, NULL, mine.classes & theirs.classes, here});
        add_links(f, links, members[arg_index]);
    }
    add_link(f, links, (Link){{made->is_global ? HELD_AS_CONSTANT : HELD_LOCALLY}, NULL, classes, here});
}

static void link_result(Follower *f, Links *links, const Expr *call, Classes classes, Span copy) {
    Span here = either(copy, either(call->span, f->cx->latest));
    add_link(f, links, (Link){{HELD_LOCALLY}, NULL, classes});
    EACH(link, summary_of(f->cache, call->function)->returned) {
        if (link.holder.kind == HELD_AS_ARGUMENT)
            add_links(f, links, links_of(f, ARG(call, (intptr_t)link.holder.what), classes & link.classes, here));
        else
            add_link(f, links, (Link){link.holder, NULL, classes & link.classes, either(link.copy, here)});
    }
}

static void link_name(Follower *f, Links *links, const Var *name, Classes classes, Span copy) {
    add_link(f, links, (Link){{HELD_BY_NAME, name}, NULL, classes, copy});
    if (name->addressed) add_link(f, links, (Link){{HELD_IN_MEMORY}, NULL, classes, copy});
    EACH(link, f->links) {
        if (link.name != name && !is_name(link.holder, name)) continue;
        Holder other = link.name == name ? link.holder : (Holder){HELD_BY_NAME, link.name};
        add_link(f, links, (Link){other, NULL, classes & link.classes, either(link.copy, copy)});
    }
}

// Returns links to all that may hold the objects of these classes that are in the expression's value.
static Links links_of(Follower *f, const Expr *expr, Classes classes, Span copy) {
    Links links = {0};
    classes &= classes_in(f->cache, expr->type);
    expr = ir_place_root(expr);
    if (!classes) return links;
    switch (expr->kind) {
    case EXPR_VAR: link_name(f, &links, expr->var, classes, copy); break;
    case EXPR_MAKE: link_members(f, &links, expr, classes, copy); break;
    case EXPR_CALL: link_result(f, &links, expr, classes, copy); break;
    case EXPR_ELEMENT:
    case EXPR_AT: add_link(f, &links, (Link){{HELD_IN_MEMORY, expr->type}, NULL, classes, copy}); break;
    case EXPR_SELECT:
        links = links_of(f, ARG(expr, 1), classes, copy);
        add_links(f, &links, links_of(f, ARG(expr, 2), classes, copy));
        break;
    default: add_link(f, &links, (Link){{HELD_LOCALLY}, NULL, classes});
    }
    return links;
}

static void meet_obstacle(Follower *f, Obstacle obstacle, Span change, Span link) {
    if (f->result->obstacle) return;
    f->result->obstacle = obstacle;
    f->result->change = change;
    f->result->link = link;
}

// Makes references of the names that an object may come from, and says whether any was not one.
static bool refer_to(Follower *f, const Expr *object) {
    object = ir_place_root(object);
    if (object->kind == EXPR_SELECT) {
        bool is_new = refer_to(f, ARG(object, 1));
        return refer_to(f, ARG(object, 2)) || is_new;
    }
    if (object->kind != EXPR_VAR || map_get_at(&f->result->references, object->var)) return false;
    map_set_at(&f->cx->arena, &f->result->references, object->var, object->var);
    return true;
}

static bool is_watching(const Follower *f, const Stmt *stmt, const Var *name) {
    const Liveness *liveness = &f->result->liveness;
    return is_live_after(liveness, stmt, name) ||
           (LAST(stmt->exprs)->kind == EXPR_CALL && is_live_before(liveness, stmt, name));
}

// `watcher`, or with NULL something outside the function, must see a change that is made through `object`.
static void show_change(Follower *f, const Stmt *stmt, const Expr *object, Var *watcher, Span copy) {
    if (watcher && (!is_watching(f, stmt, watcher) || (object && ir_place_var(object) == watcher))) return;
    if (copy.source) meet_obstacle(f, OBSTACLE_COPY, stmt->span, copy);
    if (object) refer_to(f, object);
    if (watcher) refer_to(f, ir_var(f->cx, watcher));
}

static void change_through(Follower *f, const Stmt *stmt, const Expr *object, Link link) {
    if (is_outside(link.holder)) f->grew |= add_link(f, &f->summary->changed, (Link){link.holder, NULL, link.classes});
    if (link.holder.kind == HELD_AS_CONSTANT) meet_obstacle(f, OBSTACLE_CONSTANT, stmt->span, link.copy);
    if (link.holder.kind == HELD_TWICE) meet_obstacle(f, OBSTACLE_COPY, stmt->span, link.copy);
    if (link.holder.kind == HELD_BY_NAME) show_change(f, stmt, object, (Var *)link.holder.what, link.copy);
    if (link.holder.kind != HELD_IN_MEMORY) return;
    show_change(f, stmt, object, NULL, link.copy);
    EACH(other, f->links)
        if (may_overlap(other.holder, link.holder) && other.classes & link.classes)
            show_change(f, stmt, object, (Var *)other.name, either(other.copy, link.copy));
}

// Follows a store to this place, or a pointer to it.
static void change_field(Follower *f, const Stmt *stmt, const Expr *place) {
    while (place->kind == EXPR_FIELD && !class_of(f->cache, ARG(place, 0)->type)) place = ARG(place, 0);
    const Expr *object = place->kind == EXPR_FIELD ? ARG(place, 0) : NULL;
    if (object)
        EACH(link, links_of(f, object, class_of(f->cache, object->type), NO_SPAN))
            change_through(f, stmt, object, link);
}

// Follows a store of an object in a field or an element. Only a struct that is no element goes on sharing it.
static void embed(Follower *f, const Stmt *stmt, const Expr *place, const Expr *value) {
    Classes classes = classes_in(f->cache, place->type);
    Links owners = links_of(f, place, classes, NO_SPAN), stored = links_of(f, value, classes, stmt->span);
    bool is_element = true;
    EACH(owner, owners) {
        is_element &= owner.holder.kind != HELD_LOCALLY;
        if (!is_outside(owner.holder)) continue;
        f->grew |= (classes & ~f->summary->replaced) != 0;
        f->summary->replaced |= classes;
    }

    if (is_element || ir_same(place, value)) return;
    EACH(owner, owners) {
        EACH(link, stored) {
            bool is_own = link.holder.kind == HELD_LOCALLY;
            bool is_moved =
                link.holder.kind == HELD_BY_NAME && !is_live_after(&f->result->liveness, stmt, link.holder.what);
            if (is_own || (is_moved && !same_holder(link.holder, owner.holder))) continue;
            f->summary->embeds |= owner.holder.kind == HELD_AS_ARGUMENT;
            if (owner.holder.kind != HELD_BY_NAME) continue;
            link.name = owner.holder.what;
            if (is_name(link.holder, link.name)) link.holder = (Holder){HELD_TWICE};
            add_link(f, &f->links, link);
        }
    }
}

static void follow_call(Follower *f, const Stmt *stmt, const Expr *call) {
    const Summary *callee = summary_of(f->cache, call->function);
    EACH(change, callee->changed) {
        const Expr *object = change.holder.kind == HELD_AS_ARGUMENT ? ARG(call, (intptr_t)change.holder.what) : NULL;
        EACH(link, object ? links_of(f, object, change.classes, NO_SPAN) : ((Links){&change, 1, 1}))
            change_through(f, stmt, object, link);
    }

    ParamSet shared = shared_params(f->cache, call->function);
    EACH(arg, call->args) {
        if (!(shared >> arg_index & 1)) continue;
        refer_to(f, arg);
        if (callee->embeds || !class_of(f->cache, arg->type)) meet_obstacle(f, OBSTACLE_CALL, stmt->span, NO_SPAN);
    }

    f->grew |= (callee->replaced & ~f->summary->replaced) != 0;
    f->summary->replaced |= callee->replaced;
    f->summary->embeds |= shared && callee->embeds;
    EACH(name, callee->replaced ? f->result->names : (Vars){0})
        if (class_of(f->cache, name->type) & callee->replaced && is_live_after(&f->result->liveness, stmt, name) &&
            is_live_before(&f->result->liveness, stmt, name))
            EACH(link, links_of(f, ir_var(f->cx, name), callee->replaced, NO_SPAN))
                if (link.holder.kind != HELD_LOCALLY && !is_name(link.holder, name))
                    PUSH(&f->cx->arena, f->uprooted, {name, stmt->span});
}

static void keep_links(Follower *f, const Stmt *stmt, const Var *rebound) {
    Links kept = {0};
    EACH(link, f->links) {
        const Var *ends[] = {link.name, link.holder.kind == HELD_BY_NAME ? link.holder.what : link.name};
        bool stays = true;
        for (int i = 0; i < 2; i++) stays &= ends[i] != rebound && is_live_after(&f->result->liveness, stmt, ends[i]);
        if (stays) PUSH(&f->cx->arena, kept, link);
    }
    f->links = kept;
}

static void bind(Follower *f, Stmt *stmt, const Var *name, const Expr *value) {
    Links links = links_of(f, value, ~(Classes)0, NO_SPAN);
    keep_links(f, stmt, name);
    EACH(link, links) {
        link.name = name;
        if (!is_name(link.holder, name)) add_link(f, &f->links, link);
    }
    PUSH(&f->cx->arena, f->bindings, stmt);
}

typedef struct {
    Follower *follower;
    const Stmt *stmt;
} Visit;

static bool follow_expr(Expr *expr, void *data) {
    const Visit *visit = data;
    if (expr->kind == EXPR_ADDRESS) change_field(visit->follower, visit->stmt, ARG(expr, 0));
    if (expr->kind == EXPR_CALL) follow_call(visit->follower, visit->stmt, expr);
    return true;
}

static void follow_block(Follower *f, Block block);

static void follow_loop(Follower *f, const Stmt *loop) {
    Links *top = map_get_at(&f->loop_links, loop), *outer_break = f->at_break, *outer_continue = f->at_continue;
    if (!top) map_set_at(&f->cx->arena, &f->loop_links, loop, top = NEW(&f->cx->arena, Links));
    Links broken = {0};
    add_links(f, top, f->links);
    do {
        Links continued = {0};
        f->at_break = &broken;
        f->at_continue = &continued;
        f->links = copy_links(f, *top);
        follow_block(f, loop->body);
        add_links(f, &f->links, continued);
    } while (add_links(f, top, f->links));
    f->at_break = outer_break;
    f->at_continue = outer_continue;
    f->links = broken;
    add_links(f, &f->links, *top);
}

static void follow_stmt(Follower *f, Stmt *stmt) {
    Expr **exprs = stmt->exprs.items;
    EACH(expr, stmt->exprs) ir_visit_expr(expr, follow_expr, &(Visit){f, stmt});
    if (stmt->kind == STMT_ASSIGN) {
        change_field(f, stmt, exprs[0]);
        if (classes_in(f->cache, exprs[0]->type) && exprs[0]->kind == EXPR_VAR) bind(f, stmt, exprs[0]->var, exprs[1]);
        if (classes_in(f->cache, exprs[0]->type) && exprs[0]->kind != EXPR_VAR) embed(f, stmt, exprs[0], exprs[1]);
    } else if (stmt->kind == STMT_IF) {
        Links other = copy_links(f, f->links);
        follow_block(f, stmt->body);
        Links taken = f->links;
        f->links = other;
        follow_block(f, stmt->orelse);
        add_links(f, &f->links, taken);
    } else if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE) {
        follow_loop(f, stmt);
    } else if (stmt->kind == STMT_BREAK || stmt->kind == STMT_CONTINUE) {
        add_links(f, stmt->kind == STMT_BREAK ? f->at_break : f->at_continue, f->links);
        f->links = (Links){0};
    } else if (stmt->kind == STMT_RETURN && stmt->exprs.count) {
        EACH(link, links_of(f, exprs[0], ~(Classes)0, NO_SPAN))
            if (link.holder.kind != HELD_BY_NAME && link.holder.kind != HELD_LOCALLY)
                f->grew |= add_link(f, &f->summary->returned, link);
    }
}

static void follow_block(Follower *f, Block block) {
    EACH(stmt, block) {
        guard_stack(f->cx, stmt->span);
        follow_stmt(f, stmt);
        if (f->links.count) keep_links(f, stmt, NULL);
    }
}

// Follows the function's body once, and says whether its summary grew.
static bool follow_function(SharingCache *cache, const Function *function, ParamSet by_reference, Summary *summary,
                            Sharing *result) {
    Context *cx = cache->cx;
    Follower f = {cache, cx, result, summary};
    EACH(entry, ir_mentioned_vars(cx, function->body).entries)
        if (classes_in(cache, ((Var *)entry.value)->type)) PUSH(&cx->arena, result->names, entry.value);
    if (result->names.count) result->liveness = find_liveness(cx, function->body, result->names);
    EACH(param, function->params) {
        Classes classes = classes_in(cache, param->type);
        add_link(&f, &f.links, (Link){{HELD_LOCALLY}, param, classes});
        add_link(&f, &f.links, (Link){{HELD_AS_ARGUMENT, (void *)(intptr_t)param_index}, param, classes});
        if (!(by_reference >> param_index & 1)) continue;
        add_link(&f, &f.links, (Link){{HELD_IN_MEMORY}, param, classes});
        refer_to(&f, ir_var(cx, param));
    }

    follow_block(&f, function->body);

    // A name that is assigned to a reference has to be a reference too.
    for (bool spreads = true; spreads;) {
        spreads = false;
        for (int i = f.bindings.count - 1; i >= 0; i--) {
            Expr **exprs = f.bindings.items[i]->exprs.items;
            if (map_get_at(&result->references, exprs[0]->var)) spreads |= refer_to(&f, exprs[1]);
        }
    }

    EACH(each, f.uprooted)
        if (map_get_at(&result->references, each.name)) meet_obstacle(&f, OBSTACLE_CALL, each.call, NO_SPAN);
    return f.grew;
}

// The functions of a recursion start with empty summaries, and are followed again until none grows.
static const Summary *summary_of(SharingCache *cache, const Function *function) {
    Context *cx = cache->cx;
    if (map_get_at(&cache->summaries, function)) return map_get_at(&cache->summaries, function);
    Functions group = {0}, root = {(Function **)&function, 1, 1};
    EACH(member, function->effects & EFFECT_RECURSES ? ir_reachable(cx, root) : root) {
        if (map_get_at(&cache->summaries, member)) continue;
        map_set_at(&cx->arena, &cache->summaries, member, NEW(&cx->arena, Summary));
        PUSH(&cx->arena, group, member);
    }

    for (bool grew = true; grew; grew &= (function->effects & EFFECT_RECURSES) != 0) {
        grew = false;
        EACH(member, group)
            grew |= follow_function(cache, member, 0, map_get_at(&cache->summaries, member), &(Sharing){});
    }
    return map_get_at(&cache->summaries, function);
}

CallEffects effects_of_call(SharingCache *cache, const Function *function) {
    const Summary *summary = summary_of(cache, function);
    CallEffects effects = {
        .replaced = summary->replaced, .embeds = summary->embeds, .returns_shared = summary->returned.count > 0};
    EACH(link, summary->changed) {
        effects.changed |= link.classes;
        if (link.holder.kind == HELD_AS_ARGUMENT) effects.changed_params |= (ParamSet)1 << (intptr_t)link.holder.what;
    }
    return effects;
}

ParamSet shared_params(SharingCache *cache, const Function *function) {
    Classes changed = effects_of_call(cache, function).changed;
    ParamSet shared = 0;
    EACH(param, function->params)
        if (classes_in(cache, param->type) & changed) shared |= (ParamSet)1 << param_index;
    return shared;
}

Sharing find_sharing(SharingCache *cache, const Function *function, ParamSet by_reference) {
    Sharing sharing = {0};
    follow_function(cache, function, by_reference, &(Summary){}, &sharing);
    return sharing;
}
