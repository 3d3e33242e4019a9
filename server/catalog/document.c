#include "catalog/document.h"

#include <inttypes.h>

#include "base/gzip.h"
#include "base/text.h"

Document document_of_table(const Metadata *metadata)
{
    return (Document){
        metadata, NULL, metadata->text, metadata->uuid, metadata->location, metadata->properties};
}

Document document_of_view(const ViewMetadata *metadata)
{
    return (Document){NULL,           metadata,           metadata->text,
                      metadata->uuid, metadata->location, metadata->properties};
}

/* Clients match the start of this message. */
static Error *missing_file(Arena *arena, const char *file)
{
    return error_new(arena, ERROR_NO_SUCH_OBJECT,
                     "Failed to open input stream for file: %s (it does not exist)", file);
}

static Error *parse(Arena *arena, Bytes content, bool is_view, Document *out)
{
    SCRATCH_ARENA(scratch);
    if (gzip_is_compressed(content)) {
        TRY(error_copy(arena, gzip_decompress(scratch, content, METADATA_MAX_BYTES, &content)));
    }
    if (is_view) {
        const ViewMetadata *view;
        TRY(view_parse(arena, content, &view));
        *out = document_of_view(view);
    } else {
        const Metadata *table;
        TRY(metadata_parse(arena, content, &table));
        *out = document_of_table(table);
    }
    return NULL;
}

static Error *read_and_parse(Arena *arena, const Catalog *catalog, const char *file, bool is_view,
                             ErrorKind kind_if_invalid, Document *out)
{
    SCRATCH_ARENA(scratch);
    Bytes content;
    Error *error = storage_read(scratch, catalog->storage, file, METADATA_MAX_BYTES, &content);
    TRY(error_is(error, ERROR_NO_SUCH_OBJECT) ? missing_file(arena, file)
                                              : error_copy(arena, error));
    error = parse(arena, content, is_view, out);
    return error ? error_new(arena, kind_if_invalid, "file \"%s\" is not valid %s metadata: %s",
                             file, is_view ? "view" : "table", error->message)
                 : NULL;
}

Error *document_read(Arena *arena, const Catalog *catalog, const char *file, bool is_view,
                     Document *out)
{
    return read_and_parse(arena, catalog, file, is_view, ERROR_BAD_REQUEST, out);
}

static const char *cache_key(Arena *arena, const Relation *relation)
{
    return arena_printf(arena, "%" PRId64, relation->id);
}

Error *document_load(Arena *arena, const Catalog *catalog, const Relation *relation, Document *out)
{
    const char *file = relation->metadata_location;
    const void *cached =
        cache_get(arena, catalog->documents, cache_key(arena, relation), bytes_of(file));
    if (!cached) {
        TRY(read_and_parse(arena, catalog, file, relation->is_view, ERROR_CORRUPT_FILE, out));
        document_remember(arena, catalog, relation, out);
        return NULL;
    }
    *out = relation->is_view ? document_of_view(cached) : document_of_table(cached);
    Error *error = storage_check_present(arena, catalog->storage, file);
    return error_is(error, ERROR_NO_SUCH_OBJECT) ? missing_file(arena, file) : error;
}

Error *document_write(Arena *arena, const Catalog *catalog, const char *file,
                      const Document *document)
{
    bool is_compressed = text_ends_with(file, ".gz.metadata.json");
    Bytes content = is_compressed ? gzip_compress(arena, document->text) : document->text;
    return storage_write(arena, catalog->storage, file, content);
}

void document_remember(Arena *arena, const Catalog *catalog, const Relation *relation,
                       const Document *document)
{
    const void *value = document->table ? (const void *)document->table : document->view;
    Arena *memory = document->table ? document->table->memory : document->view->memory;
    cache_put(catalog->documents, cache_key(arena, relation), bytes_of(relation->metadata_location),
              value, memory);
}
