#include "lineage/learned.h"

#include "base/text.h"
#include "base/time/timestamp.h"

/* Long enough for a weekly job. */
#define TURN_MS (8 * DAY_MS)

enum {
    /* Enough for a rollback, and for a rebuild that brings nothing new. */
    MAX_SOURCES = 3
};

static const RecordField job_fields[] = {
    RECORD_FIELD(LearnedJob, origin, "origin", RECORD_TEXT),
    RECORD_FIELD(LearnedJob, name, "name", RECORD_TEXT),
    RECORD_FIELD(LearnedJob, at_ms, "at", RECORD_MS),
    RECORD_LIST_FIELD(LearnedJob, upstreams, "upstreams", Identifier, identifier_fields),
    RECORD_FIELD(LearnedJob, outside_count, "outside", RECORD_NUMBER),
    RECORD_FIELD(LearnedJob, takes_turns, "takes-turns", RECORD_FLAG),
    {0},
};

static const RecordField source_fields[] = {
    RECORD_FIELD(ReportedSource, committed_at_ms, "at", RECORD_MS),
    RECORD_FIELD(ReportedSource, source_as_of_ms, "source", RECORD_MS),
    {0},
};

const RecordField learned_fields[] = {
    RECORD_LIST_FIELD(Learned, jobs, "jobs", LearnedJob, job_fields),
    RECORD_LIST_FIELD(Learned, sources, "sources", ReportedSource, source_fields),
    RECORD_FIELD(Learned, view_key, "view-key", RECORD_NUMBER),
    RECORD_FIELD(Learned, view_problem, "view-problem", RECORD_TEXT),
    RECORD_FIELD(Learned, is_denied, "denied", RECORD_FLAG),
    {0},
};

bool identifiers_contain(const IdentifierList *list, Identifier identifier)
{
    LIST_EACH (item, list) {
        if (identifier_equal(*item, identifier)) {
            return true;
        }
    }
    return false;
}

void identifiers_add(Arena *arena, IdentifierList *list, Identifier identifier)
{
    if (!identifiers_contain(list, identifier)) {
        LIST_PUSH(arena, list, identifier);
    }
}

IdentifierList learned_upstreams(Arena *arena, const Learned *learned, Identifier own_name)
{
    IdentifierList all = {0};
    LIST_EACH (job, &learned->jobs) {
        LIST_EACH (upstream, &job->upstreams) {
            /* A view that reads itself is broken, and the cycle says so. */
            if (!identifier_equal(*upstream, own_name) || learned->view_key != 0) {
                identifiers_add(arena, &all, *upstream);
            }
        }
    }
    return all;
}

const LearnedJob *learned_job_reading(const Learned *learned, Identifier upstream)
{
    LIST_EACH (job, &learned->jobs) {
        if (identifiers_contain(&job->upstreams, upstream)) {
            return job;
        }
    }
    return NULL;
}

static bool is_same_job(const LearnedJob *a, const LearnedJob *b)
{
    return text_equal(a->origin, b->origin) && text_equal(a->name, b->name);
}

/* A stream reports every few seconds, and must not cost a change to the table each time. */
static bool is_repeat(const LearnedJob *last, const LearnedJob *run)
{
    bool is_same = is_same_job(last, run) && last->outside_count == run->outside_count &&
                   last->upstreams.count == run->upstreams.count &&
                   run->at_ms < last->at_ms + DAY_MS;
    for (size_t i = 0; is_same && i < run->upstreams.count; i++) {
        is_same = identifiers_contain(&last->upstreams, run->upstreams.items[i]);
    }
    return is_same;
}

bool learned_add_run(Arena *arena, Learned *learned, LearnedJob run)
{
    const LearnedJob *last = learned->jobs.count > 0 ? learned->jobs.items : NULL;
    /* Events may come out of order. */
    if (last && (run.at_ms < last->at_ms || is_repeat(last, &run))) {
        return false;
    }
    Learned next = {0};
    LIST_PUSH(arena, &next.jobs, run);
    LIST_EACH (job, &learned->jobs) {
        if (run.at_ms - job->at_ms > TURN_MS) {
            continue;
        }
        if (is_same_job(job, &run)) {
            next.jobs.items[0].takes_turns = job->takes_turns || job != last;
        } else if (next.jobs.count < LEARNED_MAX_JOBS) {
            /* Of a job that has been replaced, the name is kept in case it comes back. */
            LearnedJob replaced = {job->origin, job->name, .at_ms = job->at_ms};
            LIST_PUSH(arena, &next.jobs, job->takes_turns ? *job : replaced);
        }
    }
    /* With the others gone, it has the table to itself. */
    next.jobs.items[0].takes_turns &= next.jobs.count > 1;
    learned->jobs = next.jobs;
    return true;
}

bool learned_declare(Arena *arena, Learned *learned, LearnedJob job)
{
    bool is_empty = job.upstreams.count == 0 && job.outside_count == 0;
    if (learned->jobs.count == 0
            ? is_empty
            : learned->jobs.count == 1 && is_repeat(learned->jobs.items, &job)) {
        return false;
    }
    Learned next = {0};
    LIST_PUSH(arena, &next.jobs, job);
    learned->jobs = next.jobs;
    return true;
}

void learned_add_source(Arena *arena, Learned *learned, ReportedSource source)
{
    Learned next = {0};
    LIST_PUSH(arena, &next.sources, source);
    LIST_EACH (earlier, &learned->sources) {
        if (earlier->committed_at_ms != source.committed_at_ms &&
            next.sources.count < MAX_SOURCES) {
            LIST_PUSH(arena, &next.sources, *earlier);
        }
    }
    learned->sources = next.sources;
}

int64_t learned_source_as_of_ms(const Learned *learned, int64_t committed_at_ms,
                                int64_t recorded_ms)
{
    LIST_EACH (source, &learned->sources) {
        if (source->committed_at_ms == committed_at_ms) {
            return source->source_as_of_ms;
        }
    }
    return recorded_ms;
}

void learned_take_over(Arena *arena, Learned *learned, const Learned *predecessor, Identifier name)
{
    Learned own = *learned;
    if (learned_upstreams(arena, &own, name).count == 0) {
        learned->jobs = predecessor->jobs;
    }
    learned->sources = predecessor->sources;
    for (size_t i = own.sources.count; i > 0; i--) {
        learned_add_source(arena, learned, own.sources.items[i - 1]);
    }
}
