probes_libstages_la_SOURCES += \
	probes/stacks/symbolize/array.h \
	probes/stacks/symbolize/debug_file.c probes/stacks/symbolize/debug_file.h \
	probes/stacks/symbolize/demangle.c probes/stacks/symbolize/demangle.h \
	probes/stacks/symbolize/elf_file.c probes/stacks/symbolize/elf_file.h \
	probes/stacks/symbolize/go_table.c probes/stacks/symbolize/go_table.h \
	probes/stacks/symbolize/image.c probes/stacks/symbolize/image.h \
	probes/stacks/symbolize/perf_map.c probes/stacks/symbolize/perf_map.h \
	probes/stacks/symbolize/plt.c probes/stacks/symbolize/plt.h \
	probes/stacks/symbolize/source.c probes/stacks/symbolize/source.h \
	probes/stacks/symbolize/space.c probes/stacks/symbolize/space.h \
	probes/stacks/symbolize/symbolize.c probes/stacks/symbolize/symbolize.h \
	probes/stacks/symbolize/symtab.c probes/stacks/symbolize/symtab.h

probes_libstages_la_LIBADD += $(SYMBOL_LIBS)
