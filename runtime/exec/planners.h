// The step planners that steps.c lists, by the file that defines them.
#pragma once

#include "exec/planning.h"

// aliases.c
rw_step_planner rw_plan_reshape, rw_plan_transpose, rw_plan_broadcast, rw_plan_reverse,
    rw_plan_slice, rw_plan_strided_slice, rw_plan_split, rw_plan_uneven_split, rw_plan_unpack,
    rw_plan_tile, rw_plan_space_to_depth, rw_plan_depth_to_space;
rw_wisher rw_wish_reshape, rw_wish_transpose;
void rw_alias_reshaped(rw_planner *planner, int port, const rw_view *view);

// pick.c
rw_step_planner rw_plan_gather, rw_plan_extreme;

// convert.c
rw_step_planner rw_plan_cast;

// joins.c
rw_step_planner rw_plan_join, rw_plan_pad, rw_plan_mirror_pad;
rw_wisher rw_wish_join, rw_wish_pad;

// body.c
rw_step_planner rw_plan_elementwise, rw_plan_map;

// normalize.c
rw_step_planner rw_plan_softmax, rw_plan_norm;

// reduce.c, pool.c, resize.c, attention.c
rw_step_planner rw_plan_reduction, rw_plan_pool, rw_plan_resize, rw_plan_attention;
