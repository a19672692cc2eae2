#include "exec/contract/foresight.h"

#include "exec/planning.h"

rw_foresight rw_plan_foresight(rw_planner *planner, const rw_tiling *tiling,
                               const rw_right_side *first, size_t groups) {
    rw_planning *planning = rw_planning_of(planner);
    size_t tasks = rw_tiling_tasks(tiling), threads = rw_lesser(planner->threads, tasks);
    bool is_known = planning->foresight && first->input.constant;
    for (size_t thread = 0; is_known && thread < threads; thread++) {
        size_t column = rw_task_columns(tiling, tasks * thread / threads).first;
        rw_packed matrix = rw_right_matrix(NULL, first, groups > 1 ? column : 0);
        planning->foresight[thread] = rw_panel_memory(&matrix, groups > 1 ? 0 : column);
    }
    planning->foresight = RW_NEW(planner->arena, rw_memory, planner->threads);
    return (rw_foresight){planning->foresight, planner->threads, tasks};
}
