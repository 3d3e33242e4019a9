#pragma once

#include "base/error.h"

/* Both as PEM text. */
typedef struct {
    const char *certificates; /* The server's own, then any intermediates. */
    const char *key;
} TlsIdentity;

/* For GnuTLS: TLS 1.2 or later, with forward secrecy. */
#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA"

/* Reads the two files, which may be one, and checks that they belong together. */
FALLIBLE Error *tls_identity_read(Arena *arena, const char *certificate_file, const char *key_file,
                                  TlsIdentity *out);
