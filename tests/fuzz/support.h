/* What the fuzz targets share. */
#pragma once

#include "base/text.h"

int LLVMFuzzerInitialize(int *argument_count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property of the code under test. */
#define REQUIRE(condition) ((condition) ? (void)0 : BUG("broken property: " #condition))
#define REQUIRE_OK(call) require_ok(call, __FILE__, __LINE__)
void require_ok(const Error *error, const char *file, int line);

/* The input up to its first NUL, in a block of its own so that an overrun shows. */
const char *input_text(Arena *arena, const uint8_t *data, size_t size);
/* The input's last eight bytes. */
int64_t input_number(const uint8_t *data, size_t size);

/* Whether a parser took `text`. A refusal must be a bad request that can be shown to its sender. */
bool is_accepted(const Error *error, const char *text);
/* The same value as a careless person would type it: in capitals, with pasted spaces around. */
const char *retyped(Arena *arena, const char *text);
