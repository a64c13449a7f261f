# Only the command makes reports, so they stay out of libstages.

flame_page = probes/report/flame.html probes/report/flame.css probes/report/flame.js
flame_bytes = $(flame_page:=.bytes)

grunning_SOURCES += \
	probes/report/flame.c probes/report/flame.h \
	probes/report/tally.c probes/report/tally.h \
	probes/report/tree.c \
	probes/report/view.c probes/report/view.h
EXTRA_DIST += $(flame_page)
BUILT_SOURCES += $(flame_bytes)
CLEANFILES += $(flame_bytes)

$(flame_bytes): %.bytes: %
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(grunning_OBJECTS): | $(flame_bytes)
