probes_libstages_la_SOURCES += probes/window/window.c probes/window/window.h
