/* How long news waits for more news, so that it can share a message.
 *
 * The events of one incident come over several batches of the evaluator, or over minutes. One fixed
 * wait would be too long for a lone alert, or too short for a storm. So news goes once nothing has
 * come for a moment, or once it has waited long enough. Both times start short, and double with
 * each message that follows closely on the last. The count of those is the streak. */
#pragma once

#include <stdint.h>

/* The streak for news that began to wait at `first_ms`. `last_sent_ms` may be NO_TIME. */
int64_t gathering_streak(int64_t stored_streak, int64_t last_sent_ms, int64_t first_ms);

/* When to send what has come between those two times, unless more comes. */
int64_t gathering_due_ms(int64_t streak, int64_t first_ms, int64_t last_ms);
