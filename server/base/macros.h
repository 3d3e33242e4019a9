#pragma once

#define FALLIBLE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index, first_argument) \
    __attribute__((format(printf, format_index, first_argument)))
/* Calls `release(&variable)` when the variable's scope ends. */
#define AUTO(release) __attribute__((cleanup(release), unused))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* Aborts on a broken invariant. Nothing that a client or a backend sends may reach it. */
#define BUG(what) abort_with(__FILE__, __LINE__, what)
_Noreturn void abort_with(const char *file, int line, const char *what);
