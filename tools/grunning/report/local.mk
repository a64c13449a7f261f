# Only the command makes reports, so they stay out of libstages.

grunning_SOURCES += \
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

include tools/grunning/report/flame/local.mk
