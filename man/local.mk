dist_man_MANS += man/rwc.1 man/rw.5
