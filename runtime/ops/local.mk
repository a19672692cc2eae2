librwc_la_SOURCES += runtime/ops/cost.c

# Inference and plain evaluation.
librwc_la_SOURCES += \
	runtime/ops/semantics.h runtime/ops/families.h \
	runtime/ops/infer.h runtime/ops/infer.c \
	runtime/ops/signature.h runtime/ops/signature.c \
	runtime/ops/elements.h runtime/ops/elements.c \
	runtime/ops/evaluate.h runtime/ops/evaluate.c runtime/ops/interpreter.c \
	runtime/ops/composite.c runtime/ops/build.c

# What the families share.
librwc_la_SOURCES += \
	runtime/ops/operands.h runtime/ops/operands.c \
	runtime/ops/walk.h runtime/ops/walk.c \
	runtime/ops/wide.h runtime/ops/wide.c \
	runtime/ops/elementwise.h runtime/ops/elementwise.c \
	runtime/ops/totals.h runtime/ops/totals.c

# The families.
librwc_la_SOURCES += \
	runtime/ops/basic.c runtime/ops/control.c runtime/ops/scoped.c \
	runtime/ops/unary.c runtime/ops/arithmetic.c runtime/ops/logic.c runtime/ops/cast.c \
	runtime/ops/reduce.c runtime/ops/ranking.c runtime/ops/softmax.c runtime/ops/segment.c
