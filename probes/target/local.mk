probes_libstages_la_SOURCES += probes/target/target.h
