# pg_grunning, built with PGXS against an installed libgrunning:
#
#	make PG_CONFIG=/path/to/pg_config && sudo make PG_CONFIG=/path/to/pg_config install

MODULE_big = pg_grunning
OBJS = explain.o limit.o meter.o pg_grunning.o plan.o segment.o workers.o
EXTENSION = pg_grunning
DATA = pg_grunning--0.2.0.sql
PGFILEDESC = "pg_grunning - CPU time of plan nodes and statements"

# So that `make -f` builds in another folder.
VPATH := $(dir $(firstword $(MAKEFILE_LIST)))

PG_CONFIG ?= pg_config
PKG_CONFIG ?= pkg-config

ifndef GRUNNING_LIBS
ifneq ($(shell $(PKG_CONFIG) --exists grunning && echo found),found)
$(error $(PKG_CONFIG) does not find grunning: install it, or set PKG_CONFIG_PATH)
endif
GRUNNING_CFLAGS := $(shell $(PKG_CONFIG) --cflags grunning)
# A server that is started as a service does not have the user's LD_LIBRARY_PATH.
GRUNNING_LIBS := $(shell $(PKG_CONFIG) --libs grunning) \
	$(shell $(PKG_CONFIG) --libs-only-L grunning | sed 's/^-L/-Wl,-rpath,/')
endif

PG_CPPFLAGS = $(GRUNNING_CFLAGS) -isystem $(includedir_server) -idirafter $(VPATH)/compat
SHLIB_LINK = $(GRUNNING_LIBS) -lrt

# There is nothing here for the JIT to inline.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# A binary package names the compiler that built it, and that compiler's warnings. Ours may differ.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
endif
comma = ,
override CFLAGS := $(filter-out -W%,$(CFLAGS)) $(filter -Wp$(comma)% -Werror,$(CFLAGS)) \
	-Wall -Wmissing-prototypes -Wno-ignored-optimization-argument

$(OBJS): $(wildcard $(srcdir)/*.h)
