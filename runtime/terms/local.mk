librwc_la_SOURCES += \
	runtime/terms/scope.h runtime/terms/scope.c runtime/terms/term.h \
	runtime/terms/map.h runtime/terms/map.c \
	runtime/terms/attributes.c \
	runtime/terms/bodies.c \
	runtime/terms/build.c \
	runtime/terms/compare.c \
	runtime/terms/constants.c \
	runtime/terms/convert.c \
	runtime/terms/halves.c \
	runtime/terms/lists.c \
	runtime/terms/names.c \
	runtime/terms/nodes.c \
	runtime/terms/numbers.c \
	runtime/terms/text.c \
	runtime/terms/values.c
