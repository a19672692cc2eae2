librwc_la_SOURCES += \
	runtime/formats/checkpoint.c \
	runtime/formats/checkpoint_write.c \
	runtime/formats/checksum.c runtime/formats/checksum.h \
	runtime/formats/elements.c runtime/formats/elements.h \
	runtime/formats/file.c runtime/formats/file.h \
	runtime/formats/formats.c runtime/formats/formats.h \
	runtime/formats/freeze.c \
	runtime/formats/graphdef.c \
	runtime/formats/npy.c \
	runtime/formats/onnx.h \
	runtime/formats/onnx_attr.c \
	runtime/formats/onnx_cut.c \
	runtime/formats/onnx_external.c \
	runtime/formats/onnx_function.c \
	runtime/formats/onnx_model.c \
	runtime/formats/onnx_names.c \
	runtime/formats/onnx_opsets.c \
	runtime/formats/onnx_read.c \
	runtime/formats/onnx_tensor.c \
	runtime/formats/onnx_training.c \
	runtime/formats/onnx_write.c \
	runtime/formats/output.c runtime/formats/output.h \
	runtime/formats/restore.c \
	runtime/formats/saved_model.h \
	runtime/formats/saved_model_endpoints.c \
	runtime/formats/saved_model_folder.c \
	runtime/formats/saved_model_objects.c \
	runtime/formats/saved_model_read.c \
	runtime/formats/saved_model_state.c \
	runtime/formats/saved_model_write.c \
	runtime/formats/sink.c runtime/formats/sink.h \
	runtime/formats/source.c runtime/formats/source.h \
	runtime/formats/tensorflow.h \
	runtime/formats/tensorflow_attr.c \
	runtime/formats/tensorflow_function.c \
	runtime/formats/tensorflow_read.c \
	runtime/formats/tensorflow_tensor.c \
	runtime/formats/tensorflow_write.c \
	runtime/formats/text.h runtime/formats/text_read.c runtime/formats/text_write.c

schemas = runtime/formats/tensorflow.proto runtime/formats/onnx.proto
formats_generated = \
	runtime/formats/tensorflow.pb-c.c runtime/formats/tensorflow.pb-c.h \
	runtime/formats/tensorflow.fields.h \
	runtime/formats/onnx.pb-c.c runtime/formats/onnx.pb-c.h runtime/formats/onnx.fields.h \
	runtime/formats/text_lexer.c runtime/formats/text_grammar.c runtime/formats/text_grammar.h
nodist_librwc_la_SOURCES += $(formats_generated)
BUILT_SOURCES += $(formats_generated)
EXTRA_DIST += $(schemas) runtime/formats/fields.awk \
	runtime/formats/text_lexer.re runtime/formats/text_grammar.lemon

runtime/formats/%.pb-c.c runtime/formats/%.pb-c.h: runtime/formats/%.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) -I$(srcdir)/runtime --c_out=runtime formats/$*.proto

runtime/formats/%.fields.h: runtime/formats/%.proto runtime/formats/fields.awk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(AWK) -f $(srcdir)/runtime/formats/fields.awk $< >$@

runtime/formats/%.c: runtime/formats/%.re
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(RE2C) -W --no-generation-date -o $@ $<

# Lemon leaves the time of an unchanged header alone.
runtime/formats/%.c runtime/formats/%.h: runtime/formats/%.lemon
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(LEMON) -q -d$(@D) $< && touch $(@D)/$*.h
