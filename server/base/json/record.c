#include "base/json/record.h"

#include "base/json/json_cursor.h"
#include "base/time/timestamp.h"

/* Every LIST_OF has this layout. It is copied in and out, because the item types differ. */
typedef LIST_OF(char) AnyList;

static void write_list(JsonWriter *writer, const RecordField *field, const void *member)
{
    AnyList list;
    memcpy(&list, member, sizeof list);
    if (list.count == 0) {
        return;
    }
    write_array_start(writer, field->key);
    for (size_t i = 0; i < list.count; i++) {
        record_write(writer, NULL, field->fields, list.items + i * field->item_size);
    }
    write_array_end(writer);
}

static void write_numbers(JsonWriter *writer, const char *key, const IdList *numbers)
{
    if (numbers->count > 0) {
        write_array_start(writer, key);
        LIST_EACH (number, numbers) {
            write_int(writer, NULL, *number);
        }
        write_array_end(writer);
    }
}

/* One with every field at its default is taken back. */
static void write_nested(JsonWriter *writer, const RecordField *field, const void *member)
{
    size_t size = writer->buffer.size;
    bool needs_comma = writer->needs_comma;
    record_write(writer, field->key, field->fields, member);
    if (writer->buffer.data[writer->buffer.size - 2] == '{') {
        writer->buffer.size = size;
        writer->needs_comma = needs_comma;
    }
}

static void write_field(JsonWriter *writer, const RecordField *field, const void *member)
{
    switch (field->type) {
    case RECORD_MS:
    case RECORD_NUMBER:
        if (*(const int64_t *)member != (field->type == RECORD_MS ? NO_TIME : 0)) {
            write_int(writer, field->key, *(const int64_t *)member);
        }
        break;
    case RECORD_FLAG:
        if (*(const bool *)member) {
            write_bool(writer, field->key, true);
        }
        break;
    case RECORD_TEXT:
        if (*(const char *const *)member) {
            write_string(writer, field->key, *(const char *const *)member);
        }
        break;
    case RECORD_JSON:
        if (*(json_t *const *)member) {
            write_value(writer, field->key, *(json_t *const *)member);
        }
        break;
    case RECORD_NUMBERS:
        write_numbers(writer, field->key, member);
        break;
    case RECORD_NESTED:
        write_nested(writer, field, member);
        break;
    case RECORD_LIST:
        write_list(writer, field, member);
        break;
    }
}

void record_write(JsonWriter *writer, const char *key, const RecordField *fields,
                  const void *record)
{
    write_object_start(writer, key);
    for (const RecordField *field = fields; field->key; field++) {
        write_field(writer, field, (const char *)record + field->offset);
    }
    write_object_end(writer);
}

const char *record_to_text(Arena *arena, const RecordField *fields, const void *record)
{
    JsonWriter writer = json_writer(arena);
    record_write(&writer, NULL, fields, record);
    return json_written(&writer).data;
}

static void read_list(Arena *arena, const json_t *array, const RecordField *field, void *member)
{
    size_t count = array ? json_array_size(array) : 0;
    AnyList list = {.count = count, .capacity = count};
    if (list.count > 0) {
        list.items = arena_alloc(arena, list.count, field->item_size);
    }
    for (size_t i = 0; i < list.count; i++) {
        record_read(arena, json_array_get(array, i), field->fields,
                    list.items + i * field->item_size);
    }
    memcpy(member, &list, sizeof list);
}

/* NULL gives the default. */
static void read_field(Arena *arena, json_t *value, const RecordField *field, void *member)
{
    switch (field->type) {
    case RECORD_MS:
        *(int64_t *)member = json_is_integer(value) ? json_integer_value(value) : NO_TIME;
        break;
    case RECORD_NUMBER:
        *(int64_t *)member = value ? json_integer_value(value) : 0;
        break;
    case RECORD_FLAG:
        *(bool *)member = json_is_true(value);
        break;
    case RECORD_TEXT:
        *(const char **)member = value ? json_string_value(value) : NULL;
        break;
    case RECORD_JSON:
        *(json_t **)member = json_is_null(value) ? NULL : value;
        break;
    case RECORD_NUMBERS:
        *(IdList *)member = (IdList){0};
        for (size_t i = 0; value && i < json_array_size(value); i++) {
            LIST_PUSH(arena, (IdList *)member, json_integer_value(json_array_get(value, i)));
        }
        break;
    case RECORD_NESTED:
        record_read(arena, value, field->fields, member);
        break;
    case RECORD_LIST:
        read_list(arena, value, field, member);
        break;
    }
}

void record_read(Arena *arena, const json_t *object, const RecordField *fields, void *out)
{
    for (const RecordField *field = fields; field->key; field++) {
        read_field(arena, object ? field_get(object, field->key) : NULL, field,
                   (char *)out + field->offset);
    }
}

static Error *malformed(Arena *arena)
{
    return BAD_REQUEST(arena, "malformed JSON");
}

static bool has_key(const RecordField *field, Bytes key)
{
    return strncmp(field->key, key.data, key.size) == 0 && field->key[key.size] == '\0';
}

/* Fields are written in the order of their table, so the search goes on from the last find. */
static const RecordField *find_field(const RecordField *fields, const RecordField *next, Bytes key)
{
    for (const RecordField *field = next; field->key; field++) {
        if (*field->key == *key.data && has_key(field, key)) {
            return field;
        }
    }
    return next > fields ? find_field(fields, fields, key) : NULL;
}

static Error *parse_members(Arena *arena, JsonCursor *cursor, const RecordField *fields, void *out);

/* For a value that is not a plain one of the field's type. `field` is NULL if it is unknown. */
static Error *parse_other(Arena *arena, JsonCursor *cursor, const RecordField *field, void *member)
{
    json_t *value;
    TRY(json_parse(arena, json_take_until(cursor, ','), &value));
    if (field) {
        read_field(arena, value, field, member);
    }
    return NULL;
}

static Error *parse_items(Arena *arena, JsonCursor *cursor, const RecordField *field, void *member)
{
    AnyList list = {0};
    for (bool has_more = !json_take(cursor, ']'); has_more; list.count++) {
        list.items =
            list_make_room(arena, list.items, list.count, &list.capacity, field->item_size);
        char *item = list.items + list.count * field->item_size;
        memset(item, 0, field->item_size);
        record_read(arena, NULL, field->fields, item);
        TRY(json_take(cursor, '{') ? parse_members(arena, cursor, field->fields, item)
                                   : parse_other(arena, cursor, NULL, NULL));
        has_more = json_take(cursor, ',');
        TRY(has_more || json_take(cursor, ']') ? NULL : malformed(arena));
    }
    /* With no spare room, or two copies of the record could each push into it. */
    list.capacity = list.count;
    memcpy(member, &list, sizeof list);
    return NULL;
}

static Error *parse_numbers(Arena *arena, JsonCursor *cursor, IdList *out)
{
    *out = (IdList){0};
    int64_t number;
    while ((out->count == 0 || json_take(cursor, ',')) && json_take_int(cursor, &number)) {
        LIST_PUSH(arena, out, number);
    }
    return json_take(cursor, ']') ? NULL : malformed(arena);
}

static Error *parse_field(Arena *arena, JsonCursor *cursor, const RecordField *field, void *member)
{
    Bytes text;
    if ((field->type == RECORD_MS || field->type == RECORD_NUMBER) &&
        json_take_int(cursor, member)) {
        return NULL;
    }
    if (field->type == RECORD_FLAG && json_take_true(cursor)) {
        *(bool *)member = true;
        return NULL;
    }
    if (field->type == RECORD_TEXT && json_take_string(cursor, &text)) {
        *(const char **)member = arena_text(arena, text);
        return NULL;
    }
    if (field->type == RECORD_NUMBERS && json_take(cursor, '[')) {
        return parse_numbers(arena, cursor, member);
    }
    if (field->type == RECORD_NESTED && json_take(cursor, '{')) {
        return parse_members(arena, cursor, field->fields, member);
    }
    return field->type == RECORD_LIST && json_take(cursor, '[')
               ? parse_items(arena, cursor, field, member)
               : parse_other(arena, cursor, field, member);
}

/* From just after the opening brace. */
static Error *parse_members(Arena *arena, JsonCursor *cursor, const RecordField *fields, void *out)
{
    if (json_take(cursor, '}')) {
        return NULL;
    }
    const RecordField *next = fields;
    do {
        Bytes key;
        if (!json_take_key(cursor, &key)) {
            return malformed(arena);
        }
        const RecordField *field = find_field(fields, next, key);
        TRY(field ? parse_field(arena, cursor, field, (char *)out + field->offset)
                  : parse_other(arena, cursor, NULL, NULL));
        next = field ? field + 1 : next;
    } while (json_take(cursor, ','));
    return json_take(cursor, '}') ? NULL : malformed(arena);
}

Error *record_parse(Arena *arena, const char *text, const RecordField *fields, void *out)
{
    record_read(arena, NULL, fields, out);
    if (!text) {
        return NULL;
    }
    JsonCursor cursor = {text, text + strlen(text)};
    Error *error = json_take(&cursor, '{') ? parse_members(arena, &cursor, fields, out)
                                           : parse_other(arena, &cursor, NULL, NULL);
    json_skip_space(&cursor);
    error = error || cursor.at == cursor.end ? error : malformed(arena);
    return error
               ? error_new(arena, ERROR_INTERNAL, "cannot read a stored record: %s", error->message)
               : NULL;
}
