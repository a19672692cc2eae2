// Talking to the program z3, so that nothing links it.
#include "proving/decide.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct rw_solver {
    char *program;
    int64_t allowed, left; // In microseconds.
    GPid process;          // 0 if none runs.
    int channel;
    GString *reply;
    GHashTable *settled; // The texts of queries that are unsatisfiable.
};

static const char end_of_reply[] = "end of reply\n";

rw_solver *rw_solver_new(const char *program, double seconds) {
    rw_solver *solver = g_new(rw_solver, 1);
    *solver = (rw_solver){g_strdup(program), (int64_t)(seconds * G_USEC_PER_SEC),
                          .reply = g_string_new(NULL),
                          .settled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    rw_solver_rewind(solver);
    return solver;
}

bool rw_solver_has_time(const rw_solver *solver) {
    return solver->left > 0;
}

void rw_solver_rewind(rw_solver *solver) {
    solver->left = solver->allowed;
}

static void stop(rw_solver *solver) {
    if (!solver->process)
        return;
    kill(solver->process, SIGKILL);
    waitpid(solver->process, NULL, 0);
    close(solver->channel);
    solver->process = 0;
}

void rw_solver_free(rw_solver *solver) {
    if (!solver)
        return;
    stop(solver);
    g_hash_table_unref(solver->settled);
    g_string_free(solver->reply, true);
    g_free(solver->program);
    g_free(solver);
}

// Over a socket, unlike a pipe, writing to a program that has died raises no signal.
static bool start(rw_solver *solver) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return false;
    const char *command[] = {solver->program,           "-in", "-memory:2048", "pp.decimal=true",
                             "pp.decimal_precision=60", NULL};
    solver->channel = ends[0];
    if (!g_spawn_async_with_fds(NULL, (char **)command, NULL,
                                G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                                &solver->process, ends[1], ends[1], -1, NULL))
        close(ends[0]);
    close(ends[1]);
    return solver->process;
}

// False if the program ends or the time does.
static bool exchange(rw_solver *solver, const char *commands) {
    g_autofree char *request = g_strconcat(commands, "(echo \"end of reply\")\n", NULL);
    const char *unsent = request;
    int64_t deadline = g_get_monotonic_time() + solver->left;
    g_string_truncate(solver->reply, 0);
    while (!g_str_has_suffix(solver->reply->str, end_of_reply)) {
        struct pollfd ready = {solver->channel, *unsent ? POLLIN | POLLOUT : POLLIN, 0};
        if (solver->left <= 0 ||
            (poll(&ready, 1, (int)MIN(solver->left / 1000 + 1, G_MAXINT)) < 0 && errno != EINTR))
            return false;
        solver->left = deadline - g_get_monotonic_time();
        char bytes[4096];
        ssize_t count = 1;
        if (ready.revents & ~POLLOUT) {
            count = read(solver->channel, bytes, sizeof bytes);
            g_string_append_len(solver->reply, bytes, MAX(count, 0));
        } else if (ready.revents) {
            count = send(solver->channel, unsent, strlen(unsent), MSG_NOSIGNAL | MSG_DONTWAIT);
            unsent += MAX(count, 0);
        }
        if (count <= 0)
            return false;
    }
    g_string_truncate(solver->reply, solver->reply->len - strlen(end_of_reply));
    return true;
}

static rw_answer give_up(rw_solver *solver) {
    stop(solver);
    return solver->left <= 0 ? RW_TIMED_OUT : RW_NO_ANSWER;
}

rw_answer rw_solve(rw_solver *solver, const rw_query *query, const char **values) {
    if (g_hash_table_contains(solver->settled, query->text))
        return RW_UNSATISFIABLE;
    // The limit of its own is for a solver that outlives us.
    g_autofree char *commands =
        g_strdup_printf("(reset)\n(set-option :timeout %d)\n%s(check-sat)\n",
                        (int)MIN(solver->allowed / 1000 + 1000, G_MAXINT), query->text);
    if (solver->left <= 0 || (!solver->process && !start(solver)) || !exchange(solver, commands))
        return give_up(solver);
    // After an error z3 goes on, so nothing but this very reply counts.
    if (!strcmp(solver->reply->str, "unsat\n")) {
        g_hash_table_add(solver->settled, g_strdup(query->text));
        return RW_UNSATISFIABLE;
    }
    if (strcmp(solver->reply->str, "sat\n") != 0)
        return give_up(solver);
    g_autofree char *request = g_strdup_printf("(get-value (%s))\n", query->unknowns);
    *values = query->variables.count && exchange(solver, request) ? solver->reply->str : "";
    if (!**values)
        stop(solver);
    return RW_SATISFIABLE;
}
