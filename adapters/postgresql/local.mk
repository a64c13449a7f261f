postgresql_sources = adapters/postgresql/Makefile adapters/postgresql/compat/xlocale.h \
	adapters/postgresql/explain.c adapters/postgresql/explain.h \
	adapters/postgresql/limit.c adapters/postgresql/limit.h \
	adapters/postgresql/meter.c adapters/postgresql/meter.h \
	adapters/postgresql/pg_grunning.c \
	adapters/postgresql/pg_grunning.control adapters/postgresql/pg_grunning--0.2.0.sql \
	adapters/postgresql/plan.c adapters/postgresql/plan.h \
	adapters/postgresql/segment.c adapters/postgresql/segment.h \
	adapters/postgresql/workers.c adapters/postgresql/workers.h
EXTRA_DIST += $(postgresql_sources)

# The extension goes in the server's folders, whatever our prefix is, so `install` leaves it out.
.PHONY: install-postgresql uninstall-postgresql

if BUILD_POSTGRESQL
# PGXS takes its flags from the server, so those on our command line must not reach it.
postgresql_make = MAKEFLAGS= $(MAKE) -s -C adapters/postgresql/pgxs \
	-f $(abs_top_srcdir)/adapters/postgresql/Makefile PG_CONFIG='$(PG_CONFIG)' CC='$(CC)' \
	COPT='$(filter -Werror,$(WARNINGS))' GRUNNING_CFLAGS=-I$(abs_top_srcdir)/libgrunning/include \
	GRUNNING_LIBS='$(abs_top_builddir)/libgrunning/.libs/libgrunning.so'

noinst_DATA += adapters/postgresql/pgxs/pg_grunning.so
CLEANFILES += adapters/postgresql/pgxs/*

adapters/postgresql/pgxs/pg_grunning.so: $(postgresql_sources) config.status \
		| libgrunning/libgrunning.la
	$(AM_V_GEN)rm -rf $(@D) && $(MKDIR_P) $(@D) && $(postgresql_make)

install-postgresql: adapters/postgresql/pgxs/pg_grunning.so
	$(postgresql_make) install DESTDIR='$(if $(DESTDIR),$(abspath $(DESTDIR)))'

uninstall-postgresql: adapters/postgresql/pgxs/pg_grunning.so
	$(postgresql_make) uninstall DESTDIR='$(if $(DESTDIR),$(abspath $(DESTDIR)))'
else
install-postgresql uninstall-postgresql:
	@echo "configure left out the extension for PostgreSQL" >&2; false
endif
