# The manual pages are made from the --help texts, the public headers and the examples.

man_generator = man/calls.py man/commands.py man/generate.py man/roff.py
man_examples = $(wildcard $(top_srcdir)/examples/*.c $(top_srcdir)/man/examples/*.c)
EXTRA_DIST += $(man_generator) man/examples

if BUILD_MAN
man_inputs = $(grunninginclude_HEADERS) $(pkgconfig_DATA)
if !CROSS_COMPILING
man_inputs += $(bin_PROGRAMS)
endif

noinst_DATA += man/stamp
CLEANFILES += man/stamp man/man?/*

man/stamp: $(man_inputs) $(man_generator) $(man_examples) README.md $(manual)
	$(AM_V_GEN)rm -rf man/man? && $(PYTHON) -B $(top_srcdir)/man/generate.py man $(VERSION) \
		$(filter-out %.c %.md %.png %.py %.svg,$^) && touch $@

INSTALL_DATA_LOCAL += install-pages
UNINSTALL_LOCAL += uninstall-pages

install-pages: man/stamp
	for section in man/man?; do \
		$(MKDIR_P) "$(DESTDIR)$(mandir)/$${section#man/}" && \
		$(INSTALL_DATA) $$section/* "$(DESTDIR)$(mandir)/$${section#man/}" || exit; \
	done

uninstall-pages: man/stamp
	for page in man/man?/*; do rm -f "$(DESTDIR)$(mandir)/$${page#man/}"; done
endif
