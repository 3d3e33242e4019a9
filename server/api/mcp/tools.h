/* The tools that MCP serves. tools.json describes each, and is the list of its arguments. */
#pragma once

#include "api/call.h"
#include "catalog/read/evaluate.h"

typedef struct Tool Tool;

json_t *tools_describe(Arena *arena);
/* ERROR_BAD_REQUEST names the nearest. */
FALLIBLE Error *tool_find(Arena *arena, const char *name, const Tool **out);
/* `*out` is a JSON object, which a NUL follows. */
FALLIBLE Error *tool_run(Arena *arena, Call *call, const Tool *tool, json_t *arguments, Bytes *out);

/* One use of a tool. */
typedef struct {
    Call *call;
    Actor actor; /* It needs the tool's privilege. */
    json_t *arguments;
} ToolCall;

/* Adds its members to the open result. */
typedef Error *ToolHandler(Arena *arena, const ToolCall *use, JsonWriter *result);

ToolHandler list_tables, get_table_profile, get_table_events, get_table_lineage, check_freshness,
    check_query, pin_snapshot;

/* Models send a list as an array or as text, and a number as either too. This is any of those as
 * text, with commas between items. NULL if the argument is absent or empty. */
const char *argument_text(Arena *arena, const ToolCall *use, const char *name);

/* Passes a present argument to a reader of text, such as `duration_parse`. */
#define TRY_ARGUMENT(arena, use, name, reader, out)                                              \
    TRY_IN(arena,                                                                                \
           argument_text(arena, use, name) ? reader(arena, argument_text(arena, use, name), out) \
                                           : NULL,                                               \
           "argument \"%s\"", name)

/* The argument `limit`, from 1 to `most`. More is cut to that. */
FALLIBLE Error *argument_limit(Arena *arena, const ToolCall *use, int64_t most, int64_t *out);

/* The table or view with this key. The error for an unknown one suggests the nearest. */
FALLIBLE Error *tool_find_relation(Arena *arena, const ToolCall *use, const char *key,
                                   Relation *out);
/* The tables or views that an argument names, at least one and each once. */
FALLIBLE Error *argument_relations(Arena *arena, const ToolCall *use, const char *name, size_t most,
                                   Relations *out);
/* The one that the argument `table` names. */
FALLIBLE Error *argument_table(Arena *arena, const ToolCall *use, bool may_be_view, Relation *out);

/* The name as the tools take it. */
void write_table_name(JsonWriter *writer, const char *key, Identifier table);
/* The few fields of a contract that an answer rests on, as an object. */
void write_brief(JsonWriter *writer, Identifier table, const Contract *contract);
/* Writes nothing for a contract with no as-of. */
void write_evidence_meaning(JsonWriter *writer, const Contract *contract);
