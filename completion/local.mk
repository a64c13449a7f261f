# bash-completion loads the file that has the command's name.
completiondir = $(datadir)/bash-completion/completions
EXTRA_DIST += completion/grunning.bash
INSTALL_DATA_LOCAL += install-completion
UNINSTALL_LOCAL += uninstall-completion

install-completion:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)"
	for command in $(notdir $(bin_PROGRAMS)); do \
		$(INSTALL_DATA) $(top_srcdir)/completion/grunning.bash \
			"$(DESTDIR)$(completiondir)/$$command" || exit; \
	done

uninstall-completion:
	for command in $(notdir $(bin_PROGRAMS)); do rm -f "$(DESTDIR)$(completiondir)/$$command"; done
