EXAMPLES_LIBS = runtime/libgrunning-rt.la libgrunning/libgrunning.la

noinst_PROGRAMS += examples/hello
examples_hello_SOURCES = examples/hello.c
examples_hello_LDADD = libgrunning/libgrunning.la

noinst_PROGRAMS += examples/green
examples_green_SOURCES = examples/green.c
examples_green_LDADD = $(EXAMPLES_LIBS)

noinst_PROGRAMS += examples/fair-pool
examples_fair_pool_SOURCES = examples/fair-pool.c
examples_fair_pool_LDADD = libgrunning/libgrunning.la

noinst_PROGRAMS += examples/pool
examples_pool_SOURCES = examples/pool.c
examples_pool_LDADD = libgrunning/libgrunning.la

noinst_PROGRAMS += examples/ucontext
examples_ucontext_SOURCES = examples/ucontext.c
examples_ucontext_LDADD = libgrunning/libgrunning.la

include examples/rebalance/local.mk
