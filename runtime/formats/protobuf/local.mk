librwc_la_SOURCES += \
	runtime/formats/protobuf/decoder.c \
	runtime/formats/protobuf/decoder.h \
	runtime/formats/protobuf/elements.c \
	runtime/formats/protobuf/elements.h \
	runtime/formats/protobuf/encoder.c \
	runtime/formats/protobuf/encoder.h \
	runtime/formats/protobuf/text.h \
	runtime/formats/protobuf/text_read.c \
	runtime/formats/protobuf/text_write.c

formats_generated += runtime/formats/protobuf/text_lexer.c \
	runtime/formats/protobuf/text_grammar.c runtime/formats/protobuf/text_grammar.h
EXTRA_DIST += runtime/formats/protobuf/fields.awk \
	runtime/formats/protobuf/text_lexer.re runtime/formats/protobuf/text_grammar.lemon

runtime/formats/%.pb-c.c runtime/formats/%.pb-c.h: runtime/formats/%.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC_C) -I$(srcdir)/runtime --c_out=runtime formats/$*.proto

runtime/formats/%.fields.h: runtime/formats/%.proto runtime/formats/protobuf/fields.awk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(AWK) -f $(srcdir)/runtime/formats/protobuf/fields.awk $< >$@

runtime/formats/%.c: runtime/formats/%.re
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(RE2C) -W --no-generation-date -o $@ $<

# Lemon leaves the time of an unchanged header alone.
runtime/formats/%.c runtime/formats/%.h: runtime/formats/%.lemon
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(LEMON) -q -d$(@D) $< && touch runtime/formats/$*.h
