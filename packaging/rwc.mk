# A make rule for rule files. After
#     include $(shell pkg-config --variable=makefile rwc)
# NAME.rw becomes NAME_rules.c, and NAME_rules.h, which declares the rule set NAME_rules.
RWC ?= rwc

%_rules.c %_rules.h: %.rw
	$(RWC) $(RWCFLAGS) -MD -o $*_rules.c $<

.PRECIOUS: %_rules.c %_rules.h

# The dependency files name targets, which must not become the default one.
rwc_default_goal := $(.DEFAULT_GOAL)
-include $(wildcard *_rules.d)
.DEFAULT_GOAL := $(rwc_default_goal)
