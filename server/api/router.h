/* Finds a request's route. */
#pragma once

#include "api/call.h"

/* A row with no method ends it. */
extern const Route routes[];

/* Sets the call's route and what its path names. */
FALLIBLE Error *route_find(Arena *arena, Call *call);
