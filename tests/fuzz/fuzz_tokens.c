/* Reads the input as a token, and as `header|claims|signature|key set`. The first two are encoded
 * here, so that mutations reach the JSON in them. */
#include <jose/b64.h>

#include "auth/jwt.h"
#include "support.h"

/* Its private half was thrown away. */
static const PublicKey strangers_key = {.curve = "P-256",
                                        .numbers = {"CC17nevUImADt3E273JGMlcPQgf7rymng3MxaXr4i1A",
                                                    "YJc-j2KOYdU4ZnTx3ojl3BqejsbxWwWG1j83UrUVud8"}};

static const char *encoded(Arena *arena, const char *text)
{
    size_t size = 2 * strlen(text) + 4;
    char *out = arena_alloc(arena, size, 1);
    return arena_text(arena, (Bytes){out, jose_b64_enc_buf(text, strlen(text), out, size)});
}

static PublicKeys keys_of(Arena *arena, const char *text)
{
    json_t *set;
    PublicKeys keys;
    if (!is_accepted(json_parse_object(arena, bytes_of(text), &set), text) ||
        !is_accepted(jwt_keys_read(arena, set, &keys), text)) {
        return (PublicKeys){0};
    }
    LIST_EACH (key, &keys) {
        REQUIRE(key->numbers[0] && key->numbers[1]);
    }
    return keys;
}

static void check_token(Arena *arena, const char *token, const PublicKeys *keys)
{
    Jwt jwt;
    Error *error = jwt_parse(arena, token, &jwt);
    if (error) {
        REQUIRE(error->kind == ERROR_UNAUTHORIZED && utf8_is_valid(bytes_of(error->message)));
        return;
    }
    REQUIRE(text_equal(text_join(arena, &jwt.parts, "."), token) && json_is_object(jwt.claims));
    REQUIRE(!jwt_is_signed_by(arena, &jwt, &strangers_key));
    LIST_EACH (key, keys) {
        if (jwt_is_signed_by(arena, &jwt, key)) {
            TextList allowed;
            REQUIRE_OK(jwt_algorithms_parse(arena, jwt.algorithm, &allowed));
            Jwt forged = jwt;
            forged.parts = text_split(arena, token, '.');
            forged.parts.items[1] = arena_printf(arena, "ICAg%s", jwt.parts.items[1]);
            REQUIRE(!jwt_is_signed_by(arena, &forged, key));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCRATCH_ARENA(arena);
    const char *text = input_text(arena, data, size);
    TextList parts = text_split(arena, text, '|');
    PublicKeys keys = keys_of(arena, parts.count > 3 ? parts.items[3] : "");
    check_token(arena, parts.items[0], &keys);
    if (parts.count > 2) {
        check_token(arena,
                    arena_printf(arena, "%s.%s.%s", encoded(arena, parts.items[0]),
                                 encoded(arena, parts.items[1]), parts.items[2]),
                    &keys);
    }
    return 0;
}
