#pragma once

#include "storage/driver.h"

/* Files on this machine. A root may be a symbolic link; nothing below one may be. */
StorageDriver local_driver(void);
