librwc_la_SOURCES += \
	runtime/formats/file.c \
	runtime/formats/file.h \
	runtime/formats/formats.c \
	runtime/formats/formats.h \
	runtime/formats/npy.c \
	runtime/formats/output.c \
	runtime/formats/output.h

formats_generated =
include runtime/formats/protobuf/local.mk
include runtime/formats/tensorflow/local.mk
include runtime/formats/saved_model/local.mk
include runtime/formats/onnx/local.mk
nodist_librwc_la_SOURCES += $(formats_generated)
BUILT_SOURCES += $(formats_generated)

# We use protoc-c's descriptors, and few of its functions.
%.pb-c.lo: CFLAGS += -ffunction-sections
