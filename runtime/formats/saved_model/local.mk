librwc_la_SOURCES += \
	runtime/formats/saved_model/checkpoint_read.c \
	runtime/formats/saved_model/checkpoint_write.c \
	runtime/formats/saved_model/checksum.c \
	runtime/formats/saved_model/checksum.h \
	runtime/formats/saved_model/endpoints.c \
	runtime/formats/saved_model/folder.c \
	runtime/formats/saved_model/freeze.c \
	runtime/formats/saved_model/objects.c \
	runtime/formats/saved_model/read.c \
	runtime/formats/saved_model/restore.c \
	runtime/formats/saved_model/saved_model.h \
	runtime/formats/saved_model/state.c \
	runtime/formats/saved_model/write.c
runtime/formats/saved_model/%.lo: CFLAGS += $(cold_flags)
