// The signals by which users, supervisors and a limit on file size end a process. Saving holds them
// back, which works only if no thread of the library's own takes them.
#pragma once

#include <signal.h>

static inline void rw_list_interrupts(sigset_t *set) {
    sigemptyset(set);
    sigaddset(set, SIGHUP);
    sigaddset(set, SIGINT);
    sigaddset(set, SIGQUIT);
    sigaddset(set, SIGTERM);
    sigaddset(set, SIGXFSZ);
}
