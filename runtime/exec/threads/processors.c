// A container may see all of its host's processors, and have the time of only a few.
#include "exec/threads/processors.h"

#include "kernels/gemm.h"

#include <limits.h>
#include <rwc/session.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Word `index` of a file's first line, as a number; not positive if there is none.
static long read_number(const char *folder, const char *name, int index) {
    char path[PATH_MAX + 32], line[64] = "", *next = line;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    long number = 0;
    for (bool has_line = fgets(line, sizeof line, file); has_line && index >= 0; index--)
        number = strtol(next, &next, 10);
    fclose(file);
    return number;
}

static size_t quota_of_group(const char *folder, bool is_v2) {
    long quota = read_number(folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    long period = read_number(folder, is_v2 ? "cpu.max" : "cpu.cfs_period_us", is_v2);
    return quota > 0 && period > 0 ? rw_parts((size_t)quota, (size_t)period) : SIZE_MAX;
}

// In a container the group's own folder may be missing, and the mount itself have the quota.
static size_t quota_along(const char *mounts, const char *group, bool is_v2) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s", mounts, is_v2 ? "" : "/cpu", group);
    size_t least = SIZE_MAX;
    for (char *end = strchr(folder, '\0'); end && end >= folder + strlen(mounts);
         end = strrchr(folder, '/')) {
        *end = '\0';
        least = rw_lesser(least, quota_of_group(folder, is_v2));
    }
    return least;
}

static bool lists_cpu(char *controllers) {
    while (controllers)
        if (!strcmp(strsep(&controllers, ","), "cpu"))
            return true;
    return false;
}

size_t rw_processors_in_quota(const char *membership, const char *mounts) {
    size_t least = quota_along(mounts, "", true);
    FILE *file = fopen(membership, "re");
    if (!file)
        return least;
    // Each line is NUMBER:CONTROLLERS:GROUP, and version 2 names no controllers.
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        bool is_v2 = group && !*controllers;
        if (group && (is_v2 || lists_cpu(controllers)))
            least = rw_lesser(least, quota_along(mounts, group, is_v2));
    }
    fclose(file);
    return least;
}

size_t rw_usable_processors(void) {
    cpu_set_t set;
    size_t count =
        sched_getaffinity(0, sizeof set, &set) ? RW_MAX_THREADS : (size_t)CPU_COUNT(&set);
    return rw_lesser(count, rw_processors_in_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

void rw_leave_processor(int processor) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    cpu_set_t others = allowed;
    CPU_CLR(processor, &others);
    if (!sched_setaffinity(0, sizeof others, &others))
        sched_setaffinity(0, sizeof allowed, &allowed);
}
