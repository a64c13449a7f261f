/* A node: SQLite shards on the runtime, and the load of each by both clocks. */
#include "examples/rebalance/protocol.h"

#include <err.h>
#include <grunning/rt.h>
#include <sqlite3.h>
#include <string.h>
#include <time.h>

#define SCHEMA                                                          \
	"CREATE TABLE served (queries); INSERT INTO served VALUES (0);" \
	"CREATE TABLE orders AS WITH RECURSIVE n(id) AS"                \
	"  (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 600)"    \
	"  SELECT id, id * 7919 % 1000 AS price FROM n"
#define QUERY "SELECT max(price) > avg(price) FROM orders"
#define ADD_COUNT "UPDATE served SET queries = queries + ? RETURNING queries"

struct shard {
	sqlite3 *db; /* NULL unless it is here */
	sqlite3_stmt *query, *add_count;
};

static struct shard shards[SHARDS];
static grunning_load *loads[SIGNALS];
static int round_now;
static grt_io *controller;

static int64_t read_rounds(void *unused)
{
	(void)unused;
	return (int64_t)round_now * ROUND_NS;
}

static void check(int result, const char *what)
{
	if (result < 0)
		errx(1, "node: %s: %s", what, strerror(-result));
}

static void check_sql(const struct shard *shard, int result, int wanted)
{
	if (result != wanted)
		errx(1, "node: shard %td: %s", shard - shards, sqlite3_errmsg(shard->db));
}

/* False at the end of the stream. */
static bool receive(void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = grt_read(controller, (char *)buffer + done, size - done, GRT_FOREVER);

		check((int)got, "read");
		if (!got)
			return false;
		done += got;
	}
	return true;
}

static void reply(const void *buffer, size_t size)
{
	if (grt_write(controller, buffer, size, GRT_FOREVER) != (ssize_t)size)
		errx(1, "node: the controller has gone");
}

static sqlite3_stmt *prepare(const struct shard *shard, const char *sql)
{
	sqlite3_stmt *statement;

	check_sql(shard, sqlite3_prepare_v2(shard->db, sql, -1, &statement, NULL), SQLITE_OK);
	return statement;
}

/* Returns the first value of the first row, or 0. */
static int64_t execute(const struct shard *shard, sqlite3_stmt *statement)
{
	int64_t value =
		sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;

	check_sql(shard, sqlite3_reset(statement), SQLITE_OK);
	return value;
}

/* From an image, which it takes over, or else from nothing. */
static void open_shard(struct shard *shard, unsigned char *image, int64_t size)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;

	check_sql(shard, sqlite3_open_v2(":memory:", &shard->db, flags, NULL), SQLITE_OK);

	/* Also with no image, so that a shard costs the same before and after it has moved. */
	flags = SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE;
	check_sql(shard, sqlite3_deserialize(shard->db, "main", image, size, size, flags),
		  SQLITE_OK);
	if (!image)
		check_sql(shard, sqlite3_exec(shard->db, SCHEMA, NULL, NULL, NULL), SQLITE_OK);
	shard->query = prepare(shard, QUERY);
	shard->add_count = prepare(shard, ADD_COUNT);
}

static void close_shard(struct shard *shard)
{
	sqlite3_finalize(shard->query);
	sqlite3_finalize(shard->add_count);
	sqlite3_close(shard->db);
	*shard = (struct shard){ 0 };
}

/* All that a database adds to its request path: two clock readings, and their difference. */
static int64_t run_query(int key)
{
	int64_t cpu = grunning_cpu_time(), running = grunning_time();
	int64_t answer = execute(&shards[key], shards[key].query);

	grunning_load_add(loads[BY_CPU_TIME], key, grunning_cpu_time() - cpu);
	grunning_load_add(loads[BY_RUNNING_TIME], key, grunning_time() - running);
	return answer;
}

static int64_t kernel_cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* A query's answer is 1 if the shard has its rows. */
static void serve(struct node_message *message)
{
	for (int key = 0; key < SHARDS; key++) {
		const struct shard *shard = &shards[key];
		int64_t answers = 0;

		if (!message->queries[key])
			continue;
		for (int64_t left = message->queries[key]; left > 0; left--) {
			answers += run_query(key);
			grt_checkpoint();
		}
		sqlite3_bind_int64(shard->add_count, 1, answers);
		message->queries[key] = execute(shard, shard->add_count);
	}
}

static void report(struct node_message *message)
{
	for (int signal = 0; signal < SIGNALS; signal++) {
		struct report *out = &message->reports[signal];

		out->total = grunning_load_total(loads[signal]);
		out->count = grunning_load_top(loads[signal], out->top, SHARDS);
		check(out->count, "top");
	}
}

/* The shard's rates go with it. Otherwise its new node would look idle for a whole window. */
static unsigned char *export_shard(struct node_message *message)
{
	struct shard *shard = &shards[message->shard];
	sqlite3_int64 size;
	unsigned char *image = sqlite3_serialize(shard->db, "main", &size, 0);

	check(image ? 0 : -ENOMEM, "export");
	close_shard(shard);
	message->image_size = size;
	for (int signal = 0; signal < SIGNALS; signal++) {
		struct grunning_load_entry entry;

		grunning_load_read(loads[signal], message->shard, &entry);
		grunning_load_set(loads[signal], message->shard, 0);
		message->rates[signal] = entry.rate;
	}
	return image;
}

static void import_shard(const struct node_message *message)
{
	unsigned char *image = sqlite3_malloc64(message->image_size);

	check(image ? 0 : -ENOMEM, "import");
	check(receive(image, message->image_size) ? 0 : -EPIPE, "import");
	open_shard(&shards[message->shard], image, message->image_size);
	for (int signal = 0; signal < SIGNALS; signal++)
		grunning_load_set(loads[signal], message->shard, message->rates[signal]);
}

static void handle(struct node_message *message)
{
	unsigned char *image = NULL;

	check(message->shard >= 0 && message->shard < SHARDS ? 0 : -EINVAL, "request");
	round_now = message->round;
	switch (message->operation) {
	case CREATE:
		open_shard(&shards[message->shard], NULL, 0);
		break;
	case SERVE:
		grt_pin(); /* for the kernel's clock alone */
		message->burnt = -kernel_cpu_time();
		serve(message);
		message->burnt += kernel_cpu_time();
		grt_unpin();
		break;
	case REPORT:
		report(message);
		break;
	case EXPORT:
		image = export_shard(message);
		break;
	case IMPORT:
		import_shard(message);
		break;
	}
	reply(message, sizeof(*message));
	if (image)
		reply(image, message->image_size);
	sqlite3_free(image);
}

static void node_main(void *fd)
{
	struct node_message message;

	check(grt_io_open(&controller, *(int *)fd), "connection");
	while (receive(&message, sizeof(message)))
		handle(&message);
	grt_io_close(controller);
}

void run_node(int connection)
{
	struct grunning_load_opts window = {
		.size = sizeof(window),
		.window_ns = (int64_t)WINDOW_ROUNDS * ROUND_NS,
		.now = read_rounds,
	};
	struct grt_opts opts = { .size = sizeof(opts), .workers = 1 };

	for (int signal = 0; signal < SIGNALS; signal++)
		check(grunning_load_create(&loads[signal], &window), "load");
	check(grt_run(node_main, &connection, &opts), "runtime");
	for (int key = 0; key < SHARDS; key++)
		close_shard(&shards[key]);
	for (int signal = 0; signal < SIGNALS; signal++)
		grunning_load_destroy(loads[signal]);
}
