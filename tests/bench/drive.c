/* Plays a plan of ready-made requests against a server, and reports on each.
 *
 * Usage: bench_drive HOST PORT MILLISECONDS < PLAN
 *
 * A plan is lanes, each a connection: a line "REPEATS COUNT", then that many steps. A step is a
 * line "DUE_US EXPECTED_BYTES REQUEST_BYTES", then a text that the answer must hold, then the
 * request. No step starts after MILLISECONDS, but for a first one that is due at once. The output
 * is our own CPU time in us, then for each answer "LANE STEP START_US END_US STATUS IS_AS_EXPECTED
 * BODY_BYTES".
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/list.h"
#include "base/system/clock.h"
#include "wire.h"

typedef struct {
    int64_t due_us;
    Bytes expected;
    Bytes request;
} Step;

typedef struct {
    size_t step;
    int64_t start_us;
    int64_t end_us;
    int status;
    bool is_as_expected;
    size_t body_bytes;
} Outcome;

typedef struct {
    pthread_barrier_t start;
    int64_t started_us;
    int64_t duration_us;
} Run;

typedef struct {
    Arena *arena;
    Run *run;
    bool repeats;
    LIST_OF(Step) steps;
    Wire wire;
    LIST_OF(Outcome) outcomes;
    pthread_t thread;
} Lane;

typedef LIST_OF(Lane) Lanes;

static bool read_numbers(int64_t *out, size_t count)
{
    char line[100];
    char *at = fgets(line, sizeof line, stdin);
    for (size_t i = 0; at && i < count; i++) {
        out[i] = strtoll(at, &at, 10);
    }
    return at != NULL;
}

static Bytes read_bytes(Arena *arena, int64_t size)
{
    char *data = arena_alloc_raw(arena, (size_t)size);
    if (fread(data, 1, (size_t)size, stdin) != (size_t)size) {
        BUG("the plan is cut short");
    }
    return (Bytes){data, (size_t)size};
}

static Lanes read_plan(Arena *arena, Run *run, const struct addrinfo *address)
{
    Lanes lanes = {0};
    int64_t head[2];
    while (read_numbers(head, COUNT_OF(head))) {
        Lane lane = {.arena = arena_new_child(arena), .run = run, .repeats = head[0] != 0};
        int64_t sizes[3];
        for (int64_t i = 0; i < head[1] && read_numbers(sizes, COUNT_OF(sizes)); i++) {
            Step step = {sizes[0], read_bytes(arena, sizes[1]), {0}};
            step.request = read_bytes(arena, sizes[2]);
            LIST_PUSH(arena, &lane.steps, step);
        }
        lane.wire = wire_open(lane.arena, address);
        LIST_PUSH(arena, &lanes, lane);
    }
    return lanes;
}

static void *play(void *context)
{
    Lane *lane = context;
    Run *run = lane->run;
    pthread_barrier_wait(&run->start);
    for (size_t i = 0; lane->repeats || i < lane->steps.count; i++) {
        const Step *step = &lane->steps.items[i % lane->steps.count];
        int64_t wait_us = step->due_us - (clock_monotonic_us() - run->started_us);
        if (wait_us > 0) {
            nanosleep(&(struct timespec){wait_us / 1000000, wait_us % 1000000 * 1000}, NULL);
        }
        Outcome outcome = {i, .start_us = clock_monotonic_us() - run->started_us};
        /* A busy machine may wake a thread only after a short run is over. */
        bool is_opening = i == 0 && step->due_us == 0;
        if (outcome.start_us >= run->duration_us && !is_opening) {
            break;
        }
        WireReply reply = wire_call(&lane->wire, step->request);
        outcome.end_us = clock_monotonic_us() - run->started_us;
        outcome.status = reply.status;
        outcome.body_bytes = reply.body.size;
        outcome.is_as_expected = memmem(reply.body.data, reply.body.size, step->expected.data,
                                        step->expected.size) != NULL;
        LIST_PUSH(lane->arena, &lane->outcomes, outcome);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    struct addrinfo *address;
    struct addrinfo stream = {.ai_socktype = SOCK_STREAM};
    if (count != 4 || getaddrinfo(arguments[1], arguments[2], &stream, &address) != 0) {
        (void)fputs("Usage: bench_drive HOST PORT MILLISECONDS < PLAN\n", stderr);
        return 2;
    }
    SCRATCH_ARENA(arena);
    Run run = {.duration_us = strtoll(arguments[3], NULL, 10) * 1000};
    Lanes lanes = read_plan(arena, &run, address);
    freeaddrinfo(address);
    pthread_barrier_init(&run.start, NULL, (unsigned)lanes.count + 1);
    LIST_EACH (lane, &lanes) {
        if (pthread_create(&lane->thread, NULL, play, lane) != 0) {
            BUG("cannot start a thread");
        }
    }
    run.started_us = clock_monotonic_us();
    pthread_barrier_wait(&run.start);
    LIST_EACH (lane, &lanes) {
        pthread_join(lane->thread, NULL);
    }
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    printf("%" PRId64 "\n", (int64_t)cpu.tv_sec * 1000000 + cpu.tv_nsec / 1000);
    LIST_EACH (lane, &lanes) {
        LIST_EACH (one, &lane->outcomes) {
            printf("%td %zu %" PRId64 " %" PRId64 " %d %d %zu\n", lane - lanes.items, one->step,
                   one->start_us, one->end_us, one->status, one->is_as_expected, one->body_bytes);
        }
    }
    return 0;
}
