#pragma once

#include "cli/service.h"

/* Storage must be open. */
FALLIBLE Error *service_open_vending(Arena *arena, Service *service);
