librwc_la_SOURCES += runtime/ops/cost.c

# Inference and plain evaluation.
librwc_la_SOURCES += \
	runtime/ops/semantics.h runtime/ops/families.h \
	runtime/ops/infer.h runtime/ops/infer.c \
	runtime/ops/signature.h runtime/ops/signature.c \
	runtime/ops/elements.h runtime/ops/elements.c \
	runtime/ops/evaluate.h runtime/ops/evaluate.c \
	runtime/ops/schedule.h runtime/ops/schedule.c runtime/ops/interpreter.c \
	runtime/ops/composite.h runtime/ops/composite.c runtime/ops/build.c \
	runtime/ops/context.h runtime/ops/context.c

# What the families share.
librwc_la_SOURCES += \
	runtime/ops/operands.h runtime/ops/operands.c \
	runtime/ops/walk.h runtime/ops/walk.c \
	runtime/ops/wide.h runtime/ops/wide.c \
	runtime/ops/elementwise.h runtime/ops/elementwise.c \
	runtime/ops/totals.h runtime/ops/totals.c

# The families.
librwc_la_SOURCES += \
	runtime/ops/basic.c runtime/ops/control.c runtime/ops/onnx_control.c runtime/ops/scoped.c runtime/ops/lists.c \
	runtime/ops/unary.c runtime/ops/arithmetic.c runtime/ops/logic.c runtime/ops/cast.c \
	runtime/ops/reduce.c runtime/ops/ranking.c runtime/ops/softmax.c runtime/ops/segment.c

# The families that move elements or slide windows, and what they share.
librwc_la_SOURCES += \
	runtime/ops/arrange.h runtime/ops/arrange.c \
	runtime/ops/positions.h runtime/ops/window.h runtime/ops/window.c \
	runtime/ops/sweep.h runtime/ops/sweep.c \
	runtime/ops/multiply.h runtime/ops/multiply.c \
	runtime/ops/reshape.c runtime/ops/generate.c runtime/ops/join.c runtime/ops/slice.c \
	runtime/ops/permute.c runtime/ops/pad.c runtime/ops/blocks.c runtime/ops/gather.c \
	runtime/ops/filter.c runtime/ops/diagonal.c runtime/ops/resize.c \
	runtime/ops/product.c runtime/ops/convolution.c runtime/ops/pool.c runtime/ops/normalize.c
