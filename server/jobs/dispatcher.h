/* Sends the webhooks' messages. Each webhook that has messages gets a thread of its own, so a dead
 * receiver delays no other. */
#pragma once

#include "catalog/alerts/send.h"
#include "db/db.h"
#include "jobs/worker.h"

typedef struct Dispatcher Dispatcher;

/* Its threads are joined when `arena` ends. Cancel the client first. */
Dispatcher *dispatcher_new(Arena *arena, Db *db, const Messenger *messenger);

/* Its context is a `Dispatcher`. For one thread only. */
WorkerTurn dispatcher_turn;
