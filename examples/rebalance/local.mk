if BUILD_SQL
noinst_PROGRAMS += examples/rebalance/rebalance
examples_rebalance_rebalance_SOURCES = \
	examples/rebalance/cluster.c examples/rebalance/cluster.h \
	examples/rebalance/main.c \
	examples/rebalance/node.c \
	examples/rebalance/policy.c examples/rebalance/policy.h \
	examples/rebalance/protocol.h
examples_rebalance_rebalance_CFLAGS = $(AM_CFLAGS) $(SQL_CFLAGS)
examples_rebalance_rebalance_LDADD = $(EXAMPLES_LIBS) $(SQL_LIBS) -lm
endif
