// The processors that the process may use.
#pragma once

#include <stddef.h>

size_t rw_usable_processors(void);

// Moves the calling thread to another of its processors, if it has one, and leaves it free to
// return.
void rw_leave_processor(int processor);

// The tightest quota of the process's control groups and of those above them, or SIZE_MAX.
// `membership` is as /proc/self/cgroup, and `mounts` as /sys/fs/cgroup.
size_t rw_processors_in_quota(const char *membership, const char *mounts);
