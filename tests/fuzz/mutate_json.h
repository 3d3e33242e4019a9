/* Changes that leave JSON well formed, since most changes of bytes never get past the parser. */
#pragma once

#include <stdint.h>

#include "base/error.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* A number below `limit`. */
size_t draw(uint64_t *random, size_t limit);
/* By libFuzzer's own means. The result may be a little longer. */
Bytes mutate_bytes(Arena *arena, Bytes bytes);
/* Changes, removes or adds one value, which may be taken from the JSON `donor`. Text that is no
 * array or object gets `mutate_bytes`. */
Bytes mutate_json(Arena *arena, uint64_t *random, Bytes text, Bytes donor);
/* Gives a mutator's result to libFuzzer, cut to `max_size`. */
size_t hand_over(Bytes result, uint8_t *data, size_t max_size);
