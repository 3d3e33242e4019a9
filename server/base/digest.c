#include "base/digest.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

Bytes digest_sha256(Arena *arena, Bytes content)
{
    unsigned char *digest = arena_alloc_raw(arena, SHA256_DIGEST_LENGTH);
    if (!SHA256((const unsigned char *)content.data, content.size, digest)) {
        BUG("cannot compute SHA-256");
    }
    return (Bytes){(const char *)digest, SHA256_DIGEST_LENGTH};
}

Bytes digest_hmac_sha256(Arena *arena, Bytes key, Bytes content)
{
    unsigned char *digest = arena_alloc_raw(arena, SHA256_DIGEST_LENGTH);
    if (!HMAC(EVP_sha256(), key.size > 0 ? key.data : "", (int)key.size,
              (const unsigned char *)content.data, content.size, digest, NULL)) {
        BUG("cannot compute HMAC-SHA-256");
    }
    return (Bytes){(const char *)digest, SHA256_DIGEST_LENGTH};
}
