#include "base/random.h"

#include <errno.h>
#include <sys/random.h>

#include "base/text.h"

void random_fill(void *bytes, size_t size)
{
    for (size_t filled = 0; filled < size;) {
        ssize_t count = getrandom((char *)bytes + filled, size - filled, 0);
        if (count < 0 && errno != EINTR) {
            BUG("the system gives no random bytes");
        }
        filled += (size_t)MAX(count, 0);
    }
}

uint64_t random_below(uint64_t limit)
{
    uint64_t number = 0;
    random_fill(&number, sizeof number);
    return number % limit;
}

const char *random_uuid(Arena *arena)
{
    unsigned char bytes[16] = {0};
    random_fill(bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0F) | 0x40;
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    const char *hex = text_hex(arena, (Bytes){(const char *)bytes, sizeof bytes});
    return arena_printf(arena, "%.8s-%.4s-%.4s-%.4s-%s", hex, hex + 8, hex + 12, hex + 16,
                        hex + 20);
}

bool uuid_is_valid(const char *text)
{
    for (const char *shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"; *shape; shape++, text++) {
        if (*shape == '-' ? *text != '-' : hex_digit_value(*text) < 0) {
            return false;
        }
    }
    return *text == '\0';
}
