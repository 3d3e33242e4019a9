/* The files that table metadata names, other than through its snapshots. */
#pragma once

#include "iceberg/metadata.h"

/* Statistics files, and the earlier metadata files in the log. */
TextList metadata_side_files(Arena *arena, const Metadata *metadata);
