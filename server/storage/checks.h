/* What is proved of an object store at start, by trying it on files named `.freshberg-probe-*`. */
#pragma once

#include "storage/driver.h"
#include "storage/issuer.h"

/* That the server's own keys can list and read under `root`, and write in the warehouse. */
FALLIBLE Error *check_own_keys(Arena *arena, const StorageDriver *driver, const Location *root,
                               bool is_warehouse);

/* A place under `root` that nothing uses. */
FALLIBLE Error *probe_location(Arena *arena, const Location *root, Location *out);
/* With the server's keys. Commits need no delete, so a failure is only logged. */
void probe_clean_up(Arena *arena, const StorageDriver *driver, const Location *root,
                    const Location *file);

/* That keys which are vended for one folder work there, and are denied the rest of `root`. Outside
 * the warehouse nothing is written, so only listing is tried. */
FALLIBLE Error *check_vended_keys(Arena *arena, const StorageDriver *driver,
                                  const KeyIssuer *issuer, const Location *root, bool is_warehouse);
