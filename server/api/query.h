/* Query parameters and paging. An absent parameter leaves `*out` at the caller's default, and
 * ERROR_BAD_REQUEST names the parameter. */
#pragma once

#include "api/call.h"

/* Decodes the request's query into the call, and checks it against the route's parameters. */
FALLIBLE Error *query_parse(Arena *arena, Call *call);

/* Adds the fields of a query or a form to `out`. */
FALLIBLE Error *form_parse(Arena *arena, const char *text, HttpFields *out);

/* Both give NULL if it is absent. */
const char *fields_find(const HttpFields *fields, const char *name);
const char *query_text(const Call *call, const char *name);

FALLIBLE Error *query_bool(Arena *arena, const Call *call, const char *name, bool *out);
FALLIBLE Error *query_int64(Arena *arena, const Call *call, const char *name, int64_t *out);
FALLIBLE Error *query_duration(Arena *arena, const Call *call, const char *name, int64_t *out_ms);
FALLIBLE Error *query_time(Arena *arena, const Call *call, const char *name, int64_t *out_ms);
FALLIBLE Error *query_statuses(Arena *arena, const Call *call, const char *name, unsigned *out);
FALLIBLE Error *query_healths(Arena *arena, const Call *call, const char *name, unsigned *out);
/* With its levels joined by 0x1F, or by dots as SQL writes them. It must exist. */
FALLIBLE Error *query_namespace(Arena *arena, const Call *call, const char *name, const char **out);
/* The same for a name from elsewhere. */
FALLIBLE Error *namespace_as_typed(Arena *arena, const Call *call, const char *text,
                                   const char **out);

/* `pageToken` and `pageSize`. On Iceberg's routes, a request with no token gets everything. */
FALLIBLE Error *query_page(Arena *arena, const Call *call, Page *out);

FALLIBLE Error *page_token_decode(Arena *arena, const char *token, const char **out_key);

/* For a page whose key is numbers joined by dots. Leaves them alone on the first page. */
FALLIBLE Error *page_numbers(Arena *arena, const Page *page, int64_t *out, size_t count);

/* How many of the items that were found belong on the page. */
static inline size_t page_count(const Page *page, size_t found)
{
    return page->size > 0 ? MIN(found, (size_t)page->size) : found;
}

/* `last_key` is that of the page's last item, or NULL if no page follows. */
void write_page_token(JsonWriter *writer, const char *last_key);

/* Opens an answer whose items go in the array `key`. `reply_page` closes it, with the token. */
JsonWriter page_writer(Arena *arena, const char *key);
void reply_page(Arena *arena, Call *call, JsonWriter *writer, const char *last_key);
