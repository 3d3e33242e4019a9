#include "jobs/dispatcher.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/system/log.h"
#include "db/alerts/webhooks.h"
#include "jobs/sending.h"

enum {
    MAX_SENDERS = MAX_WEBHOOKS + MAX_WEBHOOKS_WITH_RECEIVER
};

typedef struct {
    const Dispatcher *dispatcher;
    Worker *worker;
    bool is_running; /* Or waiting to be joined. */
    int64_t webhook_id;
    pthread_t thread;
    atomic_bool is_done;
} Sender;

struct Dispatcher {
    Db *db;
    const Messenger *messenger;
    Sender senders[MAX_SENDERS];
};

static void join_sender(Sender *sender)
{
    pthread_join(sender->thread, NULL);
    sender->is_running = false;
}

static void join_senders(void *resource)
{
    Dispatcher *dispatcher = resource;
    for (size_t i = 0; i < MAX_SENDERS; i++) {
        if (dispatcher->senders[i].is_running) {
            join_sender(&dispatcher->senders[i]);
        }
    }
}

Dispatcher *dispatcher_new(Arena *arena, Db *db, const Messenger *messenger)
{
    Dispatcher *dispatcher = ARENA_NEW(arena, Dispatcher);
    dispatcher->db = db;
    dispatcher->messenger = messenger;
    arena_defer(arena, join_senders, dispatcher);
    return dispatcher;
}

static void *run_sender(void *context)
{
    Sender *sender = context;
    for (bool has_more = true; has_more;) {
        SCRATCH_ARENA(arena);
        Error *error = sending_turn(arena, sender->dispatcher->db, sender->dispatcher->messenger,
                                    sender->worker, sender->webhook_id, &has_more);
        if (error) {
            LOG(LOG_ERROR, "webhook not recorded", LOG_TEXT("error", error->message));
        }
    }
    sender->is_done = true;
    return NULL;
}

static Error *start_sender(Arena *arena, Dispatcher *dispatcher, Worker *worker, int64_t id)
{
    Sender *sender = NULL;
    for (size_t i = 0; i < MAX_SENDERS; i++) {
        Sender *slot = &dispatcher->senders[i];
        if (slot->is_running && slot->is_done) {
            join_sender(slot);
        }
        if (slot->is_running && slot->webhook_id == id) {
            return NULL;
        }
        sender = slot->is_running ? sender : slot;
    }
    if (!sender) {
        return NULL;
    }
    sender->dispatcher = dispatcher;
    sender->worker = worker;
    sender->is_running = true;
    sender->webhook_id = id;
    sender->is_done = false;
    int cause = pthread_create(&sender->thread, NULL, run_sender, sender);
    if (cause != 0) {
        sender->is_running = false;
        return error_new(arena, ERROR_UNAVAILABLE, "could not start a thread: %s",
                         errno_text(arena, cause));
    }
    return NULL;
}

Error *dispatcher_turn(Arena *arena, Worker *worker, void *context, bool *has_more)
{
    Dispatcher *dispatcher = context;
    *has_more = false;
    IdList due;
    TRY(db_read_due_webhooks(arena, dispatcher->db, &due));
    LIST_EACH (id, &due) {
        TRY(start_sender(arena, dispatcher, worker, *id));
    }
    return NULL;
}
