librwc_la_SOURCES += \
	runtime/testing/tester.h runtime/testing/tester.c \
	runtime/testing/agreement.c \
	runtime/testing/assemble.c \
	runtime/testing/attempt.c \
	runtime/testing/attributes.c \
	runtime/testing/coverage.c \
	runtime/testing/edit.c \
	runtime/testing/examples.c \
	runtime/testing/invent.c \
	runtime/testing/judge.c \
	runtime/testing/likeness.c \
	runtime/testing/measure.c \
	runtime/testing/op_examples.c \
	runtime/testing/operands.c \
	runtime/testing/print.c \
	runtime/testing/random.c \
	runtime/testing/shrink.c \
	runtime/testing/specimen.c \
	runtime/testing/steer.c \
	runtime/testing/survey.c \
	runtime/testing/trial.c \
	runtime/testing/validity.c \
	runtime/testing/vary.c

# Where little time is spent, small code is worth more than fast code.
cold_flags = -Os
runtime/testing/%.lo: CFLAGS += $(cold_flags)
