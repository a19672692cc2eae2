dist_man_MANS += man/rwc.1 man/rw.5
dist_man_MANS += man/rwgraph.1 man/librwc.3
