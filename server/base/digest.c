#include "base/digest.h"

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <pthread.h>

/* Looking the algorithm up takes a lock, and longer than hashing a kilobyte. */
static const EVP_MD *sha256;

static void fetch_sha256(void)
{
    sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
}

Bytes digest_sha256(Arena *arena, Bytes content)
{
    unsigned char *digest = arena_alloc_raw(arena, SHA256_DIGEST_LENGTH);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fetch_sha256);
    if (!EVP_Digest(content.data, content.size, digest, NULL, sha256, NULL)) {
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

Bytes digest_rsa_sha256(Arena *arena, const char *key_pem, Bytes content)
{
    BIO *text = BIO_new_mem_buf(key_pem, -1);
    /* With no passphrase at all, OpenSSL would ask the terminal for one. */
    char passphrase[] = "";
    EVP_PKEY *key = PEM_read_bio_PrivateKey(text, NULL, NULL, passphrase);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    size_t size = key && EVP_PKEY_is_a(key, "RSA") ? (size_t)EVP_PKEY_get_size(key) : 0;
    unsigned char *signature = arena_alloc(arena, size + 1, 1);
    bool is_signed = size > 0 && EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
                     EVP_DigestSign(context, signature, &size, (const unsigned char *)content.data,
                                    content.size) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(key);
    BIO_free(text);
    /* libcurl would take what is left there for the cause of its next failure. */
    ERR_clear_error();
    return (Bytes){(const char *)signature, is_signed ? size : 0};
}

Bytes digest_md5(Arena *arena, Bytes content)
{
    unsigned char *digest = arena_alloc_raw(arena, EVP_MAX_MD_SIZE);
    size_t size = 0;
    if (!EVP_Q_digest(NULL, "MD5", "-fips", content.data, content.size, digest, &size)) {
        ERR_clear_error();
        size = 0;
    }
    return (Bytes){(const char *)digest, size};
}

/* FNV-1a, with the size mixed in so that the borders between runs count. */
int64_t digest_key(int64_t seed, Bytes content)
{
    const uint64_t prime = UINT64_C(0x100000001b3);
    uint64_t hash = ((uint64_t)seed ^ UINT64_C(0xcbf29ce484222325)) * prime;
    hash = (hash ^ content.size) * prime;
    for (size_t i = 0; i < content.size; i++) {
        hash = (hash ^ (unsigned char)content.data[i]) * prime;
    }
    return (int64_t)hash;
}

static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* The finalizer of SplitMix64. */
int64_t digest_numbers(int64_t first, int64_t second)
{
    return (int64_t)mix(mix((uint64_t)first + UINT64_C(0x9e3779b97f4a7c15)) + (uint64_t)second);
}
