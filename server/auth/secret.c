#include "auth/secret.h"

#include <openssl/crypto.h>

#include "base/digest.h"
#include "base/random.h"
#include "base/text.h"

const char *secret_new(Arena *arena, const char *prefix)
{
    char bits[32];
    random_fill(bits, sizeof bits);
    return arena_printf(arena, "%s%s", prefix, text_hex(arena, (Bytes){bits, sizeof bits}));
}

const char *secret_hash(Arena *arena, const char *secret)
{
    return text_hex(arena, digest_sha256(arena, bytes_of(secret)));
}

bool secret_equal(Arena *arena, const char *a, const char *b)
{
    Bytes first = digest_sha256(arena, bytes_of(a));
    Bytes second = digest_sha256(arena, bytes_of(b));
    return CRYPTO_memcmp(first.data, second.data, first.size) == 0;
}
