#include "api/loaded.h"

#include "api/compression.h"
#include "api/credentials.h"
#include "api/errors.h"
#include "api/query.h"
#include "base/digest.h"
#include "base/text.h"
#include "freshness/output/render.h"

typedef struct {
    const Loaded *loaded;
    const Contract *contract; /* NULL for a view with no upstreams. */
    bool has_only_ref_snapshots;
    bool wants_config;
    Delegation delegation;
} Answer;

static void reply_verdict(Arena *arena, Call *call, const Contract *contract)
{
    reply_header(arena, call, "Freshberg-Status", status_name(contract->status));
    reply_header(arena, call, "Freshberg-As-Of", timestamp_format(arena, contract->as_of.at_ms));
    reply_header(arena, call, "Freshberg-Watermark",
                 timestamp_format(arena, contract->watermark.time_ms));
    reply_header(arena, call, "Freshberg-Health", health_name(contract->health.status));
}

void reply_contract_headers(Arena *arena, Call *call, const Contract *contract)
{
    reply_verdict(arena, call, contract);
    /* A verdict ages, so no proxy may repeat one without asking. */
    reply_header(arena, call, "Cache-Control", "no-cache");
}

Error *read_required_statuses(Arena *arena, const Call *call, Gate *gate)
{
    const char *required = http_header(call->request, "Freshberg-Require");
    TRY_IN(arena, required ? status_set_parse(arena, required, &gate->statuses) : NULL,
           "header Freshberg-Require");
    return NULL;
}

Error *reply_if_refused(Arena *arena, Call *call, const Gate *gate, const Contract *contract)
{
    const char *refusal = gate_refusal(arena, gate, contract);
    if (!refusal) {
        return NULL;
    }
    Error *error = error_new(arena, ERROR_STALE_TABLE, "%s", refusal);
    JsonWriter writer = json_writer(arena);
    write_object_start(&writer, NULL);
    write_error(&writer, error);
    contract_write(&writer, "freshness", contract);
    write_object_end(&writer);
    reply_contract_headers(arena, call, contract);
    reply_written(arena, call, &writer);
    call->is_error_rendered = true;
    return error;
}

/* Any key in `config` makes a Java client build a new FileIO for each load. */
static bool wants_config(Arena *arena, const Call *call)
{
    const char *choice = http_header(call->request, "Freshberg-Config");
    bool is_chosen = false;
    if (choice && !text_to_bool(arena, choice, &is_chosen)) {
        return is_chosen;
    }
    return call_is_from_pyiceberg(call);
}

/* NULL for a staged create. Also for an answer with keys: on 304 Java goes on with the old ones. */
static const char *entity_tag(Arena *arena, const Answer *answer)
{
    if (!answer->loaded->relation.metadata_location || delegation_is_present(&answer->delegation)) {
        return NULL;
    }
    JsonWriter covered = json_writer(arena);
    buffer_reserve(&covered.buffer, KIB);
    write_string(&covered, NULL, answer->loaded->relation.metadata_location);
    write_bool(&covered, NULL, answer->has_only_ref_snapshots);
    write_bool(&covered, NULL, answer->wants_config);
    if (answer->contract) {
        contract_write_without_ages(&covered, NULL, answer->contract);
    }
    Bytes digest = digest_sha256(arena, json_written(&covered));
    return arena_printf(arena, "W/\"%s\"", text_hex(arena, (Bytes){digest.data, 16}));
}

static void write_config(JsonWriter *writer, const Call *call, const Answer *answer)
{
    bool has_labels = answer->contract && answer->wants_config;
    write_object_start(writer, "config");
    if (has_labels) {
        contract_write_labels(writer, answer->contract);
    }
    /* With no metadata file to go by, PyIceberg would choose a FileIO that misreads Azure's URLs.
     */
    if (!answer->loaded->relation.metadata_location && !answer->delegation.signer_path &&
        text_after(answer->loaded->metadata_file.location, "abfs") &&
        call_is_from_pyiceberg(call)) {
        write_string(writer, "py-io-impl", "pyiceberg.io.fsspec.FsspecFileIO");
    }
    if (delegation_is_present(&answer->delegation)) {
        delegation_write_config(writer, call, &answer->delegation);
    } else if (has_labels && http_header(call->request, "Freshberg-Config")) {
        /* DuckDB refuses a `config` that has keys but no region. PyIceberg would prefer this one
         * to its user's. */
        write_string(
            writer, "client.region",
            field_string_or(
                warehouse_of(call->services, answer->loaded->relation.identifier.namespace_name)
                    ->client_defaults,
                "client.region", "us-east-1"));
    }
    write_object_end(writer);
}

/* The metadata is sent from the cache's own bytes, between two small pieces. */
static void reply_body(Arena *arena, Call *call, const Answer *answer)
{
    const Loaded *loaded = answer->loaded;
    JsonWriter head = json_writer(arena);
    write_object_start(&head, NULL);
    if (loaded->relation.metadata_location) {
        write_string(&head, "metadata-location", loaded->relation.metadata_location);
    }
    write_raw(&head, "metadata", (Bytes){"", 0});
    reply_written(arena, call, &head);
    reply_bytes(arena, call,
                answer->has_only_ref_snapshots
                    ? metadata_text_with_ref_snapshots(arena, loaded->metadata_file.table)
                    : loaded->metadata_file.text);
    JsonWriter tail = json_writer(arena);
    buffer_reserve(&tail.buffer, 2 * KIB);
    tail.needs_comma = true;
    write_config(&tail, call, answer);
    delegation_write_credentials(&tail, call, &answer->delegation);
    if (answer->contract) {
        write_object_start(&tail, "labels");
        write_object_start(&tail, "object-labels");
        contract_write_labels(&tail, answer->contract);
        write_object_end(&tail);
        write_object_end(&tail);
        contract_write(&tail, "freshness", answer->contract);
    }
    write_object_end(&tail);
    reply_written(arena, call, &tail);
}

static Error *begin_answer(Arena *arena, Call *call, const Loaded *loaded,
                           const Evaluation *evaluation, Answer *out)
{
    *out = (Answer){.loaded = loaded, .wants_config = wants_config(arena, call)};
    out->contract = evaluation_has_contract(evaluation) ? &evaluation->contract : NULL;
    TRY(delegation_prepare(arena, call, &loaded->relation, &out->delegation));
    if (out->contract && delegation_is_present(&out->delegation)) {
        reply_verdict(arena, call, out->contract);
    } else if (out->contract) {
        reply_contract_headers(arena, call, out->contract);
    }
    call->answered_relation_id = loaded->relation.id;
    return NULL;
}

Error *reply_loaded(Arena *arena, Call *call, const Loaded *loaded)
{
    Evaluation evaluation;
    TRY(evaluate(arena, call->services, call->db, &call->actor, &loaded->relation, &evaluation));
    Answer answer;
    TRY(begin_answer(arena, call, loaded, &evaluation, &answer));
    reply_header(arena, call, "ETag", entity_tag(arena, &answer));
    reply_body(arena, call, &answer);
    return NULL;
}

/* The comparison is weak, and the header may list several tags. */
static bool is_known_to_client(const HttpRequest *request, const char *tag)
{
    const char *known = http_header(request, "If-None-Match");
    return known && (text_equal(known, "*") || strstr(known, tag + strlen("W/")));
}

Error *reply_load(Arena *arena, Call *call, const Loaded *loaded, const Evaluation *evaluation)
{
    const char *mode = loaded->metadata_file.table ? query_text(call, "snapshots") : NULL;
    bool is_refs = text_equal_ignoring_case(mode, "refs");
    if (mode && *mode && !is_refs && !text_equal_ignoring_case(mode, "all")) {
        return BAD_REQUEST(arena, "parameter \"snapshots\" must be \"all\" or \"refs\"");
    }
    Answer answer;
    TRY(begin_answer(arena, call, loaded, evaluation, &answer));
    answer.has_only_ref_snapshots = is_refs;
    const char *tag = entity_tag(arena, &answer);
    reply_header(arena, call, "ETag", tag);
    if (tag && is_known_to_client(call->request, tag)) {
        call->response->status = 304;
        return NULL;
    }
    reply_body(arena, call, &answer);
    if (!is_refs) {
        reply_compress(arena, call, loaded);
    }
    return NULL;
}
