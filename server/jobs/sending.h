/* One turn at one webhook: its next message, if that is due. */
#pragma once

#include "catalog/alerts/send.h"
#include "db/db.h"
#include "jobs/worker.h"

/* It does nothing if the webhook is paused, or another server has it. */
FALLIBLE Error *sending_turn(Arena *arena, Db *db, const Messenger *messenger, Worker *worker,
                             int64_t webhook_id, bool *out_has_more);
