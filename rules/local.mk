# Every file here is a stock rule file, and together they are the rule set rw_stock_rules.
stock_rule_files = $(sort $(wildcard $(srcdir)/rules/*.rw))
rulesdir = $(pkgdatadir)/rules
dist_rules_DATA = $(stock_rule_files)
CLEANFILES += rules/stock.c rules/stock.h
rules/stock.c: $(RWC) $(stock_rule_files) $(srcdir)/rules
	$(AM_V_GEN)$(MKDIR_P) rules && $(RWC) --lean --name=rw_stock_rules -o $@ $(stock_rule_files)
nodist_librwc_la_SOURCES += rules/stock.c
# Generated code is mostly calls and tables that repeat, so making it small costs no speed.
compact_flags = -Os -fmerge-all-constants
rules/stock.lo runtime/ops/prelude.lo: CFLAGS += $(compact_flags)
