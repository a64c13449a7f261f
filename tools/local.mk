if BUILD_PROBES
include tools/grunning/local.mk
endif
include tools/sql/local.mk

dist_pkgdata_DATA += tools/gdb/grunning-gdb.py tools/grafana/grunning-dashboard.json
