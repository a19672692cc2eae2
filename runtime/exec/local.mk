librwc_la_SOURCES += \
	runtime/exec/aliases.c \
	runtime/exec/attention.c \
	runtime/exec/body.c \
	runtime/exec/body.h \
	runtime/exec/compile.c \
	runtime/exec/compile.h \
	runtime/exec/copy.c \
	runtime/exec/cut.c \
	runtime/exec/evaluation.c \
	runtime/exec/grid.c \
	runtime/exec/grid.h \
	runtime/exec/joins.c \
	runtime/exec/memory.c \
	runtime/exec/model.c \
	runtime/exec/model.h \
	runtime/exec/normalize.c \
	runtime/exec/plan.c \
	runtime/exec/plan.h \
	runtime/exec/planners.h \
	runtime/exec/planning.h \
	runtime/exec/pool.c \
	runtime/exec/reduce.c \
	runtime/exec/resize.c \
	runtime/exec/session.c \
	runtime/exec/stage.c \
	runtime/exec/step.h \
	runtime/exec/steps.c \
	runtime/exec/threads.c \
	runtime/exec/threads.h \
	runtime/exec/view.c \
	runtime/exec/view.h \
	runtime/exec/widen.c \
	runtime/exec/widen.h \
	runtime/exec/weights.c \
	runtime/exec/weights.h

include runtime/exec/contract/local.mk
