librwc_la_SOURCES += \
	runtime/formats/onnx/attr.c \
	runtime/formats/onnx/cut.c \
	runtime/formats/onnx/declared.c \
	runtime/formats/onnx/definitions.c \
	runtime/formats/onnx/external.c \
	runtime/formats/onnx/function.c \
	runtime/formats/onnx/model.c \
	runtime/formats/onnx/names.c \
	runtime/formats/onnx/nibbles.c \
	runtime/formats/onnx/onnx.h \
	runtime/formats/onnx/opsets.c \
	runtime/formats/onnx/read.c \
	runtime/formats/onnx/tensor.c \
	runtime/formats/onnx/training.c \
	runtime/formats/onnx/write.c

formats_generated += \
	runtime/formats/onnx/onnx.pb-c.c \
	runtime/formats/onnx/onnx.pb-c.h \
	runtime/formats/onnx/onnx.fields.h
EXTRA_DIST += runtime/formats/onnx/onnx.proto
