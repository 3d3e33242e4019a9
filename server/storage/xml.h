/* The XML replies of S3, STS and Azure, flattened to the elements that hold text. */
#pragma once

#include "base/list.h"

typedef struct {
    const char *name;
    const char *text;
    size_t record; /* Which child of the root it is, or is in. */
    int depth;     /* The root's is 1. */
    bool has_attributes;
} XmlLeaf;

typedef struct {
    const char *root;
    LIST_OF(XmlLeaf) leaves; /* In the order of the document. */
    bool has_mixed_content;  /* An element holds both text and elements. */
} XmlDocument;

/* Anything but well-formed XML with no DOCTYPE gives a document with no root and no leaves. */
XmlDocument xml_read(Arena *arena, Bytes text);
/* The same, where the records are the elements at this depth. */
XmlDocument xml_read_records(Arena *arena, Bytes text, int record_depth);
/* The text of the first leaf of that name, or NULL. */
const char *xml_find(const XmlDocument *document, const char *name);
/* The same among the leaves that share a record with `leaf`, such as one <Contents>. */
const char *xml_find_beside(const XmlDocument *document, const XmlLeaf *leaf, const char *name);

/* `text` as an element's content. */
const char *xml_escape(Arena *arena, const char *text);
