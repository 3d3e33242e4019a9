/* Writes YAML that every parser reads back as the same text. */
#pragma once

#include "base/buffer.h"
#include "base/json/json.h"

/* In double quotes, unless no parser could take it for anything but text. */
const char *yaml_scalar(Arena *arena, const char *text);

/* A line that no character of the sentence can end. */
void yaml_add_comment(Buffer *yaml, int depth, const char *sentence);

/* The value is text, a number, a list of texts, or an object of such values. */
void yaml_add_pair(Buffer *yaml, int depth, const char *key, json_t *value);
