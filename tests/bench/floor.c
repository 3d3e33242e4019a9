/* The least that any catalog on this stack must do for a request, as a yardstick.
 *
 * Usage: bench_floor PORT DATABASE FOLDER
 *
 * GET /ID/BYTES reads row ID of table `pointers` and sends that many ready bytes. POST first writes
 * them to a new, durable file, and swaps the row's pointer.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <libpq-fe.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_BYTES = 4 << 20,
    MOST_ROWS = 64,
};

typedef struct {
    const char *database;
    int folders[MOST_ROWS];
    char *content;
    atomic_long files_written;
    /* Kept between rounds, as a catalog's pool is. */
    _Atomic(PGconn *) idle[MOST_ROWS];
} Floor;

static void check(bool holds, const char *what)
{
    if (!holds) {
        (void)fprintf(stderr, "bench_floor: could not %s\n", what);
        abort();
    }
}

static void expect_row(PGresult *result)
{
    check(PQntuples(result) == 1, "run a statement");
    PQclear(result);
}

static PGconn *take_connection(Floor *floor, long row)
{
    PGconn *connection = atomic_exchange(&floor->idle[row], NULL);
    if (!connection) {
        connection = PQconnectdb(floor->database);
        PQclear(PQprepare(connection, "read", "SELECT location, now() FROM pointers WHERE id = $1",
                          0, NULL));
        PQclear(PQprepare(connection, "swap",
                          "UPDATE pointers SET location = $2 WHERE id = $1 RETURNING id", 0, NULL));
    }
    return connection;
}

static void write_durably(int folder, const char *name, const char *content, size_t size)
{
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0644);
    check(file >= 0 && write(file, content, size) == (ssize_t)size && fsync(file) == 0 &&
              fsync(folder) == 0 && close(file) == 0,
          "write a file");
}

static void work(Floor *floor, bool commits, long row, size_t size)
{
    char id[24];
    char name[48];
    (void)snprintf(id, sizeof id, "%ld", row);
    if (commits) {
        (void)snprintf(name, sizeof name, "%08ld.metadata.json", floor->files_written++);
        write_durably(floor->folders[row], name, floor->content, size);
    }
    PGconn *connection = take_connection(floor, row);
    const char *parameters[] = {id, name};
    expect_row(PQexecPrepared(connection, commits ? "swap" : "read", commits ? 2 : 1, parameters,
                              NULL, NULL, 0));
    PQfinish(atomic_exchange(&floor->idle[row], connection));
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *piece,
                              size_t *piece_size, void **state)
{
    (void)version;
    (void)piece;
    if (!*state || *piece_size > 0) {
        *state = context;
        *piece_size = 0;
        return MHD_YES;
    }
    Floor *floor = context;
    char *rest;
    long row = strtol(path + 1, &rest, 10);
    size_t size = *rest ? strtoul(rest + 1, NULL, 10) : 0;
    if (row < 0 || row >= MOST_ROWS || size > MOST_BYTES) {
        return MHD_NO;
    }
    work(floor, strcmp(method, "POST") == 0, row, size);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, floor->content, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return result;
}

int main(int count, char **arguments)
{
    check(count == 4, "start: give PORT, DATABASE and FOLDER");
    static char content[MOST_BYTES];
    static Floor floor;
    floor.database = arguments[2];
    floor.content = memset(content, 'x', sizeof content);
    int root = open(arguments[3], O_RDONLY | O_DIRECTORY);
    for (int row = 0; row < MOST_ROWS; row++) {
        char name[24];
        (void)snprintf(name, sizeof name, "%d", row);
        floor.folders[row] = openat(root, name, O_RDONLY | O_DIRECTORY);
    }
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(arguments[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD;
    check(MHD_start_daemon(flags, 0, NULL, NULL, answer, &floor, MHD_OPTION_SOCK_ADDR, &address,
                           MHD_OPTION_END) != NULL,
          "listen");
    pause();
    return 0;
}
