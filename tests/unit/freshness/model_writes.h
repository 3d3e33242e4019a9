/* The steps of which the model's jobs are made. A NULL `branch` is `main`. */
#pragma once

#include "model.h"

typedef enum {
    BRINGS_NOTHING,
    BRINGS_ROWS,
    /* The rows are old and their files are new, which without row lineage looks like an update. */
    RESHAPES,
} Effect;

int64_t model_head(const Model *model, const char *branch);
Files model_files(const Model *model);
RowList model_rows(const Model *model, const char *branch);
/* One for each day, if the table is partitioned. */
void model_add_files(Model *model, const RowList *rows, File like, Files *out);
RowList model_copy_rows(const Model *model, const RowList *rows, bool is_copy);
/* What a job that reads the same rows from the source again would write. */
const File *model_write_again(Model *model, const File *file);
/* What copy-on-write makes: in format 3 it says which rows it merely copied. */
File model_copy_style(Model *model);
int64_t model_write(Model *model, Write write, Effect effect);
RowList model_next_rows(Model *model, const char *branch, int64_t *out_through_ms);
/* With no new rows, some writers commit nothing, and some a file of none. */
int64_t model_write_load(Model *model, const char *branch, const char *summary);
