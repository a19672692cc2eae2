librwc_la_SOURCES += \
	runtime/exec/contract/batched.c \
	runtime/exec/contract/contraction.h \
	runtime/exec/contract/dense.c \
	runtime/exec/contract/depthwise.c \
	runtime/exec/contract/direct.c \
	runtime/exec/contract/epilogue.c \
	runtime/exec/contract/epilogue.h \
	runtime/exec/contract/foresight.c \
	runtime/exec/contract/foresight.h \
	runtime/exec/contract/geometry.c \
	runtime/exec/contract/geometry.h \
	runtime/exec/contract/packing.c \
	runtime/exec/contract/packing.h \
	runtime/exec/contract/planners.h \
	runtime/exec/contract/product.c \
	runtime/exec/contract/tiling.c \
	runtime/exec/contract/tiling.h \
	runtime/exec/contract/transposed.c \
	runtime/exec/contract/winograd.c
