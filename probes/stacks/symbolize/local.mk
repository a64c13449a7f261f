probes_libstages_la_SOURCES += \
	probes/stacks/symbolize/array.h \
	probes/stacks/symbolize/debug_file.c probes/stacks/symbolize/debug_file.h \
	probes/stacks/symbolize/image.c probes/stacks/symbolize/image.h \
	probes/stacks/symbolize/source.c probes/stacks/symbolize/source.h \
	probes/stacks/symbolize/space.c probes/stacks/symbolize/space.h \
	probes/stacks/symbolize/symbolize.c probes/stacks/symbolize/symbolize.h \
	probes/stacks/symbolize/symtab.c probes/stacks/symbolize/symtab.h

# For its demangler.
probes_libstages_la_LIBADD += -lstdc++
