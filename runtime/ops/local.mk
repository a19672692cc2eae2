# Inference and plain evaluation.
librwc_la_SOURCES += \
	runtime/ops/build.c runtime/ops/composite.c runtime/ops/composite.h runtime/ops/context.c \
	runtime/ops/context.h runtime/ops/cost.c runtime/ops/elements.c runtime/ops/elements.h \
	runtime/ops/evaluate.c runtime/ops/evaluate.h runtime/ops/families.h runtime/ops/infer.c \
	runtime/ops/infer.h runtime/ops/interpreter.c runtime/ops/schedule.c \
	runtime/ops/schedule.h runtime/ops/semantics.h runtime/ops/signature.c \
	runtime/ops/signature.h runtime/ops/schema.c runtime/ops/schema.h

# What the families share.
librwc_la_SOURCES += \
	runtime/ops/arrange.c runtime/ops/arrange.h runtime/ops/elementwise.c \
	runtime/ops/elementwise.h runtime/ops/multiply.c runtime/ops/multiply.h \
	runtime/ops/operands.c runtime/ops/operands.h runtime/ops/positions.h runtime/ops/sweep.c \
	runtime/ops/sweep.h runtime/ops/totals.c runtime/ops/totals.h runtime/ops/walk.c \
	runtime/ops/walk.h runtime/ops/wide.c runtime/ops/wide.h runtime/ops/window.c \
	runtime/ops/window.h

# The families.
librwc_la_SOURCES += \
	runtime/ops/arithmetic.c runtime/ops/basic.c runtime/ops/blocks.c runtime/ops/cast.c \
	runtime/ops/control.c runtime/ops/convolution.c runtime/ops/diagonal.c \
	runtime/ops/filter.c runtime/ops/gather.c runtime/ops/generate.c runtime/ops/join.c \
	runtime/ops/lists.c runtime/ops/logic.c runtime/ops/normalize.c \
	runtime/ops/pad.c runtime/ops/permute.c runtime/ops/pool.c \
	runtime/ops/product.c runtime/ops/ranking.c runtime/ops/reduce.c runtime/ops/reshape.c \
	runtime/ops/resize.c runtime/ops/scoped.c runtime/ops/segment.c runtime/ops/slice.c \
	runtime/ops/softmax.c runtime/ops/unary.c runtime/ops/along.c

# ONNX's ops that no other ops can express.
librwc_la_SOURCES += \
	runtime/ops/onnx_control.c runtime/ops/onnx_sequences.c runtime/ops/onnx_random.c \
	runtime/ops/onnx_boxes.c runtime/ops/formals.c runtime/ops/formals.h
