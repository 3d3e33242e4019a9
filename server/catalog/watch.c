#include "catalog/watch.h"

#include <utlist.h>

#include "base/digest.h"
#include "base/sync.h"
#include "iceberg/id_map.h"

struct Waiter {
    const IdList *ids;
    int64_t seen;    /* A key of the stamps at the last waking. */
    int64_t current; /* The same at the poll under way. */
    bool is_polled;  /* It was waiting when that poll began. */
    bool is_woken;
    Arena *row_memory; /* NULL unless it has a row. */
    Relation row;
    pthread_cond_t has_news;
    Waiter *prev, *next;
};

struct Watch {
    Store *store;
    pthread_mutex_t mutex;
    Waiter *waiters;
    bool is_stopped;
};

typedef struct {
    IdList ids;
    IdMap positions;
} IdSet;

Watch *watch_new(Arena *arena, Store *store)
{
    Watch *watch = ARENA_NEW(arena, Watch);
    watch->store = store;
    pthread_mutex_init(&watch->mutex, NULL);
    return watch;
}

static void release_waiter(void *resource)
{
    Waiter *waiter = resource;
    arena_release(waiter->row_memory);
    pthread_cond_destroy(&waiter->has_news);
}

Waiter *waiter_new(Arena *arena)
{
    Waiter *waiter = ARENA_NEW(arena, Waiter);
    condition_init(&waiter->has_news);
    arena_defer(arena, release_waiter, waiter);
    return waiter;
}

bool waiter_take_row(Arena *arena, Waiter *waiter, Relation *out)
{
    if (!waiter->row_memory) {
        return false;
    }
    *out = waiter->row;
    arena_keep(arena, waiter->row_memory);
    arena_release(waiter->row_memory);
    waiter->row_memory = NULL;
    return true;
}

WatchOutcome watch_wait(Watch *watch, Waiter *waiter, const IdList *ids, int64_t deadline_ms)
{
    LOCK(&watch->mutex);
    waiter->ids = ids;
    waiter->is_polled = false;
    waiter->is_woken = false;
    DL_APPEND(watch->waiters, waiter);
    while (!waiter->is_woken && !watch->is_stopped &&
           condition_wait_until(&waiter->has_news, &watch->mutex, deadline_ms)) {
    }
    DL_DELETE(watch->waiters, waiter);
    if (waiter->is_woken) {
        return WATCH_CHANGED;
    }
    return watch->is_stopped ? WATCH_STOPPED : WATCH_TIMED_OUT;
}

void watch_stop(Watch *watch)
{
    LOCK(&watch->mutex);
    watch->is_stopped = true;
    for (Waiter *waiter = watch->waiters; waiter; waiter = waiter->next) {
        pthread_cond_signal(&waiter->has_news);
    }
}

static void add_id(Arena *arena, IdSet *set, int64_t id)
{
    if (id_map_get(&set->positions, id) == ID_MAP_ABSENT) {
        id_map_put(arena, &set->positions, id, set->ids.count);
        LIST_PUSH(arena, &set->ids, id);
    }
}

static IdSet gather_watched(Arena *arena, Watch *watch)
{
    IdSet watched = {0};
    LOCK(&watch->mutex);
    for (Waiter *waiter = watch->waiters; waiter; waiter = waiter->next) {
        waiter->is_polled = !waiter->is_woken;
        LIST_EACH (id, waiter->ids) {
            add_id(arena, &watched, *id);
        }
    }
    return watched;
}

/* Gives the first relation of each waiter that has news. */
static IdSet compare_stamps(Arena *arena, Watch *watch, const IdList *ids, const TextList *stamps)
{
    IdSet found = {0};
    LIST_EACH (id, ids) {
        add_id(arena, &found, *id);
    }
    IdSet changed = {0};
    LOCK(&watch->mutex);
    for (Waiter *waiter = watch->waiters; waiter; waiter = waiter->next) {
        waiter->current = 0;
        LIST_EACH (id, waiter->ids) {
            size_t position = id_map_get(&found.positions, *id);
            const char *stamp = position < stamps->count ? stamps->items[position] : "";
            waiter->current = digest_key(waiter->current ^ *id, bytes_of(stamp));
        }
        waiter->is_polled &= waiter->current != waiter->seen;
        if (waiter->is_polled) {
            add_id(arena, &changed, waiter->ids->items[0]);
        }
    }
    return changed;
}

/* The rows are handed over, so that a commit costs one query and not one for each waiter. */
static void wake(Arena *arena, Watch *watch, const Relations *rows, Arena *row_memory)
{
    IdSet found = {0};
    LIST_EACH (row, rows) {
        add_id(arena, &found, row->id);
    }
    LOCK(&watch->mutex);
    for (Waiter *waiter = watch->waiters; waiter; waiter = waiter->next) {
        if (!waiter->is_polled) {
            continue;
        }
        size_t position = id_map_get(&found.positions, waiter->ids->items[0]);
        if (position < rows->count && !waiter->row_memory) {
            arena_retain(row_memory);
            waiter->row_memory = row_memory;
            waiter->row = rows->items[position];
        }
        waiter->seen = waiter->current;
        waiter->is_woken = true;
        pthread_cond_signal(&waiter->has_news);
    }
}

Error *watch_poll(Arena *arena, Watch *watch)
{
    IdSet watched = gather_watched(arena, watch);
    if (watched.ids.count == 0) {
        return NULL;
    }
    IdList ids;
    TextList stamps;
    TRY(store_read_stamps(arena, watch->store, &watched.ids, &ids, &stamps));
    IdSet changed = compare_stamps(arena, watch, &ids, &stamps);
    if (changed.ids.count == 0) {
        return NULL;
    }
    Arena *row_memory = arena_new_child(arena);
    Relations rows;
    TRY(store_read_relations(row_memory, watch->store, &changed.ids, &rows));
    wake(arena, watch, &rows, row_memory);
    return NULL;
}
