probes_libstages_la_SOURCES += \
	probes/symbolize/array.h \
	probes/symbolize/debug_file.c probes/symbolize/debug_file.h \
	probes/symbolize/image.c probes/symbolize/image.h \
	probes/symbolize/source.c probes/symbolize/source.h \
	probes/symbolize/space.c probes/symbolize/space.h \
	probes/symbolize/symbolize.c probes/symbolize/symbolize.h \
	probes/symbolize/symtab.c probes/symbolize/symtab.h

# For its demangler.
probes_libstages_la_LIBADD += -lstdc++
