#pragma once

#include <stdint.h>

#include "base/arena.h"

/* Both give 32 raw bytes; `text_hex` prints them. */
Bytes digest_sha256(Arena *arena, Bytes content);
Bytes digest_hmac_sha256(Arena *arena, Bytes key, Bytes content);
/* RSASSA-PKCS1-v1_5, as JWT's RS256. Empty unless `key_pem` is an RSA private key in the clear. */
Bytes digest_rsa_sha256(Arena *arena, const char *key_pem, Bytes content);
/* 16 raw bytes, for checksums alone. Empty where OpenSSL is held to FIPS algorithms. */
Bytes digest_md5(Arena *arena, Bytes content);

/* A quick 64-bit key, not fit for secrets. To cover several runs of bytes, pass each result as the
 * next one's `seed`; start from 0. */
int64_t digest_key(int64_t seed, Bytes content);
/* A key of two numbers, mixed so well that sums of such keys seldom collide. */
int64_t digest_numbers(int64_t first, int64_t second);
