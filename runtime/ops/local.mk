# Inference and plain evaluation, for any op.
librwc_la_SOURCES += \
	runtime/ops/build.c runtime/ops/composite.c runtime/ops/composite.h \
	runtime/ops/context.c runtime/ops/context.h runtime/ops/cost.c runtime/ops/elements.c \
	runtime/ops/change.c runtime/ops/editing.c runtime/ops/editing.h \
	runtime/ops/given_attrs.c runtime/ops/given_attrs.h \
	runtime/ops/dialects.c runtime/ops/dialects.h \
	runtime/ops/elements.h runtime/ops/evaluate.c runtime/ops/evaluate.h \
	runtime/ops/families.h runtime/ops/formals.c runtime/ops/formals.h runtime/ops/infer.c \
	runtime/ops/infer.h runtime/ops/interpreter.c runtime/ops/schedule.c \
	runtime/ops/schedule.h runtime/ops/schema.c runtime/ops/schema.h runtime/ops/semantics.h \
	runtime/ops/signature.c runtime/ops/signature.h

# What the families share.
librwc_la_SOURCES += \
	runtime/ops/support/arrange.c runtime/ops/support/arrange.h \
	runtime/ops/support/elementwise.c runtime/ops/support/elementwise.h \
	runtime/ops/support/multiply.c runtime/ops/support/multiply.h \
	runtime/ops/support/operands.c runtime/ops/support/operands.h \
	runtime/ops/support/positions.h runtime/ops/support/sweep.c runtime/ops/support/sweep.h \
	runtime/ops/support/totals.c runtime/ops/support/totals.h \
	runtime/ops/support/vectorize.h runtime/ops/support/walk.c \
	runtime/ops/support/walk.h runtime/ops/support/wide.c runtime/ops/support/wide.h \
	runtime/ops/support/window.c runtime/ops/support/window.h

# Families that compute on elements.
librwc_la_SOURCES += \
	runtime/ops/math/arithmetic.c runtime/ops/math/cast.c runtime/ops/math/logic.c \
	runtime/ops/math/product.c runtime/ops/math/ranking.c runtime/ops/math/reduce.c \
	runtime/ops/math/segment.c runtime/ops/math/softmax.c runtime/ops/math/unary.c

# Families that move, pick or make elements.
librwc_la_SOURCES += \
	runtime/ops/layout/along.c runtime/ops/layout/blocks.c runtime/ops/layout/diagonal.c \
	runtime/ops/layout/filter.c runtime/ops/layout/gather.c runtime/ops/layout/generate.c \
	runtime/ops/layout/join.c runtime/ops/layout/pad.c runtime/ops/layout/permute.c \
	runtime/ops/layout/reshape.c runtime/ops/layout/slice.c

# Families that work on images and channels.
librwc_la_SOURCES += \
	runtime/ops/network/convolution.c runtime/ops/network/normalize.c \
	runtime/ops/network/pool.c runtime/ops/network/resize.c

# Sources, branches, loops and lists.
librwc_la_SOURCES += \
	runtime/ops/flow/basic.c runtime/ops/flow/control.c runtime/ops/flow/lists.c \
	runtime/ops/flow/scoped.c

# ONNX's ops that no other ops can express.
librwc_la_SOURCES += \
	runtime/ops/onnx/boxes.c runtime/ops/onnx/control.c runtime/ops/onnx/random.c \
	runtime/ops/onnx/sequences.c
