/* Writing Prometheus's text format. */
#pragma once

#include "base/buffer.h"

typedef struct {
    Buffer text;
    const char *family; /* The name that samples get. */
} Exposition;

/* Each starts a family, whose samples must all follow before the next. */
void expose_gauge(Exposition *page, const char *name, const char *help);
void expose_counter(Exposition *page, const char *name, const char *help);
void expose_histogram(Exposition *page, const char *name, const char *help);

/* Adds `name="value"`, escaped, to `labels`, which may be NULL. A NULL value adds nothing. */
const char *label_add(Arena *arena, const char *labels, const char *name, const char *value);

/* `labels` may be NULL. */
void expose_sample(Exposition *page, const char *labels, double value);
/* Of a histogram: `_bucket`, `_sum` or `_count`. */
void expose_part(Exposition *page, const char *suffix, const char *labels, double value);

/* A whole family with one sample. It is a counter if its name ends in `_total`. */
void expose_value(Exposition *page, const char *name, const char *help, double value);
