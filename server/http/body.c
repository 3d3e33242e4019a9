#include "http/body.h"

#include <stdlib.h>

bool body_add(Body *body, const Budget *budget, Bytes piece, size_t most_bytes)
{
    size_t needed = body->size + piece.size;
    if (!body->data || needed > body->capacity) {
        size_t capacity = MAX(needed, MIN(body->capacity * 2, most_bytes));
        /* Waiting for room while holding some could deadlock. */
        if (!budget_take(&body->share, budget, capacity, 0)) {
            return false;
        }
        /* Not an arena's, which would keep every smaller copy. */
        char *larger = realloc(body->data, capacity + 1);
        if (!larger) {
            BUG("out of memory");
        }
        body->data = larger;
        body->capacity = capacity;
    }
    memcpy(body->data + body->size, piece.data, piece.size);
    body->size = needed;
    body->data[needed] = '\0';
    return true;
}

Bytes body_bytes(const Body *body)
{
    return (Bytes){body->data ? body->data : "", body->size};
}

void body_release(Body *body)
{
    free(body->data);
    share_release(&body->share);
    *body = (Body){0};
}
