// The step planners of products and convolutions.
#pragma once

#include "exec/step.h"

rw_step_planner rw_plan_product, rw_plan_batched_product, rw_plan_convolution,
    rw_plan_transposed_convolution, rw_plan_depthwise;
