/*
 * isolation-server runtime|pool: serves SQLite to two tenants of equal weight on loopback, with an
 * account for each request. Prints its port and its number of processors. SQLite is as it comes,
 * with no progress handler, and all options are the defaults.
 */
#include "bench/isolation/protocol.h"

#include <grunning/queue.h>
#include <grunning/rt.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sqlite3.h>
#include <sys/epoll.h>
#include <unistd.h>

static grunning_account *light, *heavy;
static unsigned char *image;
static sqlite3_int64 image_size;

static grunning_account *new_tenant(const char *name)
{
	struct grunning_scheduling how = { .size = sizeof(how), .weight = 1 };
	grunning_account *tenant;

	REQUIRE(grunning_account_create(&tenant, NULL, name) == 0);
	REQUIRE(grunning_account_set_scheduling(tenant, &how) == 0);
	return tenant;
}

static void make_image(void)
{
	char *sql = sqlite3_mprintf(
		"CREATE TABLE notes(id INTEGER PRIMARY KEY, body TEXT);"
		"WITH RECURSIVE n(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM n LIMIT %d)"
		"INSERT INTO notes SELECT id, hex(randomblob(32)) FROM n",
		ROWS);
	sqlite3 *db;

	REQUIRE(sql && sqlite3_open(":memory:", &db) == SQLITE_OK);
	REQUIRE(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK);
	REQUIRE((image = sqlite3_serialize(db, "main", &image_size, 0)));
	sqlite3_close(db);
	sqlite3_free(sql);
}

static sqlite3 *open_database(void)
{
	sqlite3 *db;

	REQUIRE(sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
				NULL) == SQLITE_OK);
	REQUIRE(sqlite3_deserialize(db, "main", image, image_size, image_size,
				    SQLITE_DESERIALIZE_READONLY) == SQLITE_OK);
	return db;
}

static int64_t count_rows(sqlite3 *db, int64_t first, int64_t count)
{
	const char *sql = "SELECT count(*) FROM notes "
			  "WHERE id >= ?1 AND id < ?1 + ?2 AND body NOT LIKE '%needle%'";
	sqlite3_stmt *query;

	REQUIRE(sqlite3_prepare_v2(db, sql, -1, &query, NULL) == SQLITE_OK);
	sqlite3_bind_int64(query, 1, first);
	sqlite3_bind_int64(query, 2, count);
	REQUIRE(sqlite3_step(query) == SQLITE_ROW);
	count = sqlite3_column_int64(query, 0);
	sqlite3_finalize(query);
	return count;
}

static void answer(sqlite3 *db, struct message *message)
{
	message->began = now();
	if (message->kind == USAGE)
		message->value =
			grunning_account_cpu_time(light) + grunning_account_cpu_time(heavy);
	else if (message->kind == SCAN)
		message->value = count_rows(db, 0, ROWS);
	else
		message->value = count_rows(db, message->value, ROWS_IN_LOOKUP);
	message->ended = now();
}

static grunning_account *account_for(const struct message *request)
{
	grunning_account *account;

	REQUIRE(grunning_account_create(&account, request->kind == SCAN ? heavy : light,
					"request") == 0);
	return account;
}

static int listen_on_any_port(unsigned processors)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	REQUIRE(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0);
	REQUIRE(bind(fd, (struct sockaddr *)&address, size) == 0);
	REQUIRE(listen(fd, SOMAXCONN) == 0);
	REQUIRE(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
	printf("%d %u\n", ntohs(address.sin_port), processors);
	fflush(stdout);
	return fd;
}

/*
 * On the runtime: a thread for each connection. Messages are small, and arrive whole.
 */

static void serve_connection(void *connection)
{
	sqlite3 *db = open_database();
	struct message message;

	while (grt_read(connection, &message, sizeof(message), GRT_FOREVER) == sizeof(message)) {
		grunning_account *account = account_for(&message), *previous = grt_enter(account);

		answer(db, &message);
		grt_write(connection, &message, sizeof(message), GRT_FOREVER);
		grunning_account_enter(previous);
		grunning_account_release(account);
	}
	sqlite3_close(db);
	grt_io_close(connection);
}

static void serve_on_runtime(UNUSED void *arg)
{
	struct grt_stats stats = { .size = sizeof(stats) };
	grt_io *listener, *connection;

	REQUIRE(grt_stats_read(&stats) == 0);
	REQUIRE(grt_io_open(&listener, listen_on_any_port(stats.workers)) == 0);
	for (;;) {
		REQUIRE(grt_accept(&connection, listener, NULL, NULL, GRT_FOREVER) == 0);
		REQUIRE(grt_spawn(NULL, serve_connection, connection, NULL) == 0);
	}
}

/*
 * On a pool: one pthread reads requests into the fair queue, and one for each CPU runs them.
 */

struct job {
	int fd;
	struct message message;
};

static void *run_jobs(void *queue)
{
	struct grunning_work work = { .size = sizeof(work) };
	sqlite3 *db = open_database();

	while (grunning_queue_pop(queue, &work, INT64_MAX) == 0) {
		struct job *job = work.data;

		answer(db, &job->message);
		send(job->fd, &job->message, sizeof(job->message), MSG_NOSIGNAL);
		free(job);
		grunning_queue_done(&work);
	}
	return NULL;
}

/* A connection that has ended stays open, so that a late reply cannot reach the next. */
static bool queue_request(grunning_queue *queue, int fd)
{
	struct job *job = malloc(sizeof(*job));

	REQUIRE(job);
	job->fd = fd;
	if (recv(fd, &job->message, sizeof(job->message), MSG_WAITALL) != sizeof(job->message)) {
		free(job);
		return false;
	}

	struct grunning_work work = { sizeof(work), .data = job,
				      .account = account_for(&job->message) };

	REQUIRE(grunning_queue_push(queue, &work, INT64_MAX) == 0);
	grunning_account_release(work.account);
	return true;
}

static void watch(int epoll, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	REQUIRE(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0);
}

static _Noreturn void serve_on_pool(void)
{
	grunning_queue *queue;
	cpu_set_t cpus;
	pthread_t pthread;

	REQUIRE(grunning_queue_create(&queue, NULL) == 0);
	REQUIRE(sched_getaffinity(0, sizeof(cpus), &cpus) == 0);
	for (int i = 0; i < CPU_COUNT(&cpus); i++)
		REQUIRE(pthread_create(&pthread, NULL, run_jobs, queue) == 0);

	int listener = listen_on_any_port(CPU_COUNT(&cpus)), epoll = epoll_create1(EPOLL_CLOEXEC);

	for (watch(epoll, listener);;) {
		struct epoll_event event;

		REQUIRE(epoll_wait(epoll, &event, 1, -1) == 1);
		if (event.data.fd == listener)
			watch(epoll, accept4(listener, NULL, NULL, SOCK_CLOEXEC));
		else if (!queue_request(queue, event.data.fd))
			epoll_ctl(epoll, EPOLL_CTL_DEL, event.data.fd, NULL);
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2 && (!strcmp(argv[1], "runtime") || !strcmp(argv[1], "pool")));
	light = new_tenant("light");
	heavy = new_tenant("heavy");
	make_image();
	if (!strcmp(argv[1], "pool"))
		serve_on_pool();
	return grt_run(serve_on_runtime, NULL, NULL) != 0;
}
