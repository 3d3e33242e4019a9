#include "base/buffer.h"

void buffer_grow(Buffer *buffer, size_t needed)
{
    size_t capacity = MAX(needed, MAX(buffer->capacity * 2, 64));
    char *larger = arena_alloc_raw(buffer->arena, capacity);
    if (buffer->data) {
        memcpy(larger, buffer->data, buffer->size);
    }
    buffer->data = larger;
    buffer->capacity = capacity;
}

void buffer_add_int(Buffer *buffer, int64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    uint64_t rest = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0) {
        buffer_add_char(buffer, '-');
    }
    buffer_add(buffer, (Bytes){digits + start, sizeof digits - start});
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_add_text(buffer, arena_vprintf(buffer->arena, format, arguments));
    va_end(arguments);
}

const char *buffer_text(Buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

Bytes buffer_bytes(Buffer *buffer)
{
    const char *text = buffer_text(buffer);
    return (Bytes){text, buffer->size};
}
