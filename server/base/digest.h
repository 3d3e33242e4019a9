#pragma once

#include "base/arena.h"

/* Both give 32 raw bytes; `text_hex` prints them. */
Bytes digest_sha256(Arena *arena, Bytes content);
Bytes digest_hmac_sha256(Arena *arena, Bytes key, Bytes content);
