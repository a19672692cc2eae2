librwc_la_SOURCES += \
	runtime/formats/tensorflow/attr.c \
	runtime/formats/tensorflow/function.c \
	runtime/formats/tensorflow/graphdef.c \
	runtime/formats/tensorflow/read.c \
	runtime/formats/tensorflow/tensor.c \
	runtime/formats/tensorflow/tensorflow.h \
	runtime/formats/tensorflow/write.c

formats_generated += \
	runtime/formats/tensorflow/tensorflow.pb-c.c \
	runtime/formats/tensorflow/tensorflow.pb-c.h \
	runtime/formats/tensorflow/tensorflow.fields.h
EXTRA_DIST += runtime/formats/tensorflow/tensorflow.proto
