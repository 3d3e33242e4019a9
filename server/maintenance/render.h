/* The public forms of plans and runs. schema/maintenance.json describes them. */
#pragma once

#include "maintenance/plan.h"

void plan_write(JsonWriter *writer, const char *key, const Plan *plan);

/* Whether any step is past its threshold, queued or running. */
bool plan_has_work(const Plan *plan);
/* Only those steps, with neither SQL nor earlier runs. */
void plan_write_brief(JsonWriter *writer, const char *key, const Plan *plan);

/* NULL is null. */
void run_write(JsonWriter *writer, const char *key, const Run *run);
