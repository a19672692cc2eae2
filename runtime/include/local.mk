pkginclude_HEADERS += \
	runtime/include/rwc/base.h \
	runtime/include/rwc/tensor.h \
	runtime/include/rwc/attr.h \
	runtime/include/rwc/op.h \
	runtime/include/rwc/channels.h \
	runtime/include/rwc/rwc.h \
	runtime/include/rwc/rewrite.h \
	runtime/include/rwc/rules.h \
	runtime/include/rwc/form.h \
	runtime/include/rwc/testing.h \
	runtime/include/rwc/terms.h \
	runtime/include/rwc/session.h \
	runtime/include/rwc/graph.h
