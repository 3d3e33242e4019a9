#pragma once

#include "base/bytes.h"

/* A file compiled into the program. A NUL follows its content. */
typedef struct {
    const char *name;
    Bytes content;
} EmbeddedFile;
