#include "storage/xml.h"

#include <expat.h>
#include <limits.h>

#include "base/buffer.h"
#include "base/text.h"

enum {
    MAX_DEPTH = 16
};

typedef struct {
    XML_Parser parser;
    XmlDocument document;
    Buffer text;
    int depth;
    int record_depth;
    size_t record;
    bool is_leaf;
    bool has_attributes;
} Reader;

static void drop_text(Reader *reader)
{
    for (size_t i = 0; i < reader->text.size; i++) {
        reader->document.has_mixed_content |= (unsigned char)reader->text.data[i] > ' ';
    }
    reader->text.size = 0;
}

static void start_element(void *context, const char *name, const char **attributes)
{
    Reader *reader = context;
    if (!reader->document.root) {
        reader->document.root = arena_strdup(reader->text.arena, name);
    }
    if (++reader->depth > MAX_DEPTH) {
        XML_StopParser(reader->parser, XML_FALSE);
    }
    reader->record += reader->depth == reader->record_depth;
    reader->is_leaf = true;
    reader->has_attributes = attributes[0] != NULL;
    drop_text(reader);
}

static void add_text(void *context, const char *text, int size)
{
    buffer_add(&((Reader *)context)->text, (Bytes){text, (size_t)size});
}

static void end_element(void *context, const char *name)
{
    Reader *reader = context;
    Arena *arena = reader->text.arena;
    if (reader->is_leaf) {
        XmlLeaf leaf = {arena_strdup(arena, name), arena_text(arena, buffer_bytes(&reader->text)),
                        reader->record, reader->depth, reader->has_attributes};
        LIST_PUSH(arena, &reader->document.leaves, leaf);
        reader->text.size = 0;
    }
    drop_text(reader);
    reader->depth--;
    reader->is_leaf = false;
}

/* Entities are declared there, and they can make a small reply expand without bound. */
static void refuse_doctype(void *context, const char *name, const char *system_id,
                           const char *public_id, int has_internal_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_internal_subset;
    XML_StopParser(((Reader *)context)->parser, XML_FALSE);
}

XmlDocument xml_read(Arena *arena, Bytes text)
{
    return xml_read_records(arena, text, 2);
}

XmlDocument xml_read_records(Arena *arena, Bytes text, int record_depth)
{
    Reader reader = {
        .parser = XML_ParserCreate(NULL), .text = {.arena = arena}, .record_depth = record_depth};
    if (!reader.parser) {
        BUG("out of memory");
    }
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, start_element, end_element);
    XML_SetCharacterDataHandler(reader.parser, add_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, refuse_doctype);
    bool is_sound = text.size <= INT_MAX &&
                    XML_Parse(reader.parser, text.data, (int)text.size, XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(reader.parser);
    return is_sound ? reader.document : (XmlDocument){0};
}

const char *xml_find(const XmlDocument *document, const char *name)
{
    LIST_EACH (leaf, &document->leaves) {
        if (text_equal(leaf->name, name)) {
            return leaf->text;
        }
    }
    return NULL;
}

const char *xml_find_beside(const XmlDocument *document, const XmlLeaf *leaf, const char *name)
{
    const XmlLeaf *end = document->leaves.items + document->leaves.count;
    const XmlLeaf *at = leaf;
    while (at > document->leaves.items && at[-1].record == leaf->record) {
        at--;
    }
    for (; at < end && at->record == leaf->record; at++) {
        if (text_equal(at->name, name)) {
            return at->text;
        }
    }
    return NULL;
}

const char *xml_escape(Arena *arena, const char *text)
{
    Buffer escaped = {.arena = arena};
    for (const char *at = text; *at; at++) {
        if (strchr("&<>\"'", *at)) {
            buffer_printf(&escaped, "&#%d;", *at);
        } else {
            buffer_add_char(&escaped, *at);
        }
    }
    return buffer_text(&escaped);
}
