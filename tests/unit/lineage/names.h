/* What the tests of this layer share. */
#pragma once

#include "lineage/engine_catalogs.h"

/* The default warehouse under the default names, and `eu`, which Trino is known to call `europe`.
 */
EngineCatalogs test_catalogs(void);

/* With a slash between the parts of each, and a space between them. */
const char *names_shown(const IdentifierList *names);
