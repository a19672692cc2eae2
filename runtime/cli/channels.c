#include "cli/graph_source.h"
#include "cli/json.h"

#include <inttypes.h>
#include <rwc/channels.h>
#include <stdio.h>

static void print_member(const rw_channel_member *member) {
    printf("  %s[%" PRId64 ":%" PRId64 "] %s\n", member->tensor, member->first,
           member->first + member->count, member->op);
}

static void print_group(const rw_channel_group *group, size_t number, bool all_members) {
    printf("group %zu: width %" PRId64 ", live %" PRId64 ", removable %" PRId64
           "; each costs %.0f FLOPs and %.0f parameters",
           number, group->width, group->live, group->removable, group->flops_per_channel,
           group->parameters_per_channel);
    if (group->pinned_by)
        printf("; pinned by `%s`", group->pinned_by);
    putchar('\n');
    size_t hidden = 0;
    for (size_t i = 0; i < group->member_count; i++)
        if (all_members || group->members[i].is_source || i == 0)
            print_member(&group->members[i]);
        else
            hidden++;
    if (hidden)
        printf("  and %zu more\n", hidden);
}

static void print_member_json(const rw_channel_member *member) {
    printf("{\"tensor\":");
    print_json_string(member->tensor);
    printf(",\"op\":");
    print_json_string(member->op);
    printf(",\"axis\":%d,\"first\":%" PRId64 ",\"count\":%" PRId64 ",\"source\":%s}", member->axis,
           member->first, member->count, member->is_source ? "true" : "false");
}

static void print_group_json(const rw_channel_group *group) {
    printf("{\"width\":%" PRId64 ",\"live\":%" PRId64 ",\"removable\":%" PRId64
           ",\"flops_per_channel\":%.1f,\"parameters_per_channel\":%.1f,\"pinned_by\":",
           group->width, group->live, group->removable, group->flops_per_channel,
           group->parameters_per_channel);
    print_json_string(group->pinned_by);
    printf(",\"members\":[");
    for (size_t i = 0; i < group->member_count; i++) {
        fputs(i ? "," : "", stdout);
        print_member_json(&group->members[i]);
    }
    printf("]}");
}

static void print_json(const rw_channel_report *report) {
    printf("{\"groups\":[");
    for (size_t i = 0; i < report->group_count; i++) {
        fputs(i ? "," : "", stdout);
        print_group_json(&report->groups[i]);
    }
    printf("],\"live_channels\":{");
    for (size_t i = 0; i < report->layer_count; i++) {
        fputs(i ? "," : "", stdout);
        print_json_string(report->layers[i].name);
        printf(":%" PRId64, report->layers[i].live);
    }
    puts("}}");
}

static int channels(char **arguments) {
    graph_source source = {0};
    gboolean json = FALSE, all_members = FALSE;
    double threshold = 0;
    const GOptionEntry options[] = {
        SOURCE_OPTIONS(source),
        FLAG_OPTION("json", &json, "Print one line of JSON"),
        FLAG_OPTION("members", &all_members, "List every member, not just the layers"),
        REAL_OPTION("threshold", &threshold, "X",
                    "A channel lives if its scale or norm is above X"),
        {0},
    };
    const char *path =
        only_operand(parse_command_line(&channels_command, arguments, options, NULL));
    if (!(threshold >= 0))
        fail_usage("--threshold must not be negative");
    rw_error error;
    const rw_channel_report *report =
        rw_graph_channels(open_graph(open_context(&source), path, &source), threshold, &error);
    if (!report)
        fail(&error);
    if (json)
        print_json(report);
    else if (!report->group_count)
        puts("no channel groups: the graph has no convolution or product with constant weights");
    for (size_t i = 0; !json && i < report->group_count; i++)
        print_group(&report->groups[i], i + 1, all_members);
    return EXIT_SUCCESS;
}

const command channels_command = {
    "channels", "GRAPH", "List the groups of channels that live or die together", channels};
