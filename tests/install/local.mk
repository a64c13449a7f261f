EXTRA_DIST += tests/install/bindings.sh tests/install/check tests/install/completion.sh tests/install/examples.sh \
	tests/install/modules.sh tests/install/commands.sh tests/install/profiled.c tests/install/pages.sh \
	tests/install/packages tests/install/programs tests/install/release

.PHONY: deb release-check

installcheck-local:
	$(top_srcdir)/tests/install/check "$(DESTDIR)$(prefix)"

deb: dist
	$(top_srcdir)/scripts/deb $(distdir).tar.gz deb

release-check:
	$(top_srcdir)/tests/install/release .
