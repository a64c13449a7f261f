# Only the command makes reports, so they stay out of libstages.

flame_page = tools/grunning/report/flame.html tools/grunning/report/flame.css tools/grunning/report/flame.js
flame_bytes = $(flame_page:=.bytes)

grunning_SOURCES += \
	tools/grunning/report/flame.c \
	tools/grunning/report/aggregate.c tools/grunning/report/aggregate.h \
	tools/grunning/report/changes.c tools/grunning/report/changes.h \
	tools/grunning/report/fold.c \
	tools/grunning/report/history.c \
	tools/grunning/report/inputs.c tools/grunning/report/inputs.h \
	tools/grunning/report/json.c \
	tools/grunning/report/output.h \
	tools/grunning/report/tables.c \
	tools/grunning/report/timeline.c tools/grunning/report/timeline.h \
	tools/grunning/report/report.c \
	tools/grunning/report/tree.c tools/grunning/report/tree.h \
	tools/grunning/report/view.c tools/grunning/report/view.h
EXTRA_DIST += $(flame_page)
BUILT_SOURCES += $(flame_bytes)
CLEANFILES += $(flame_bytes)

$(flame_bytes): %.bytes: %
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(grunning_OBJECTS): | $(flame_bytes)
