# abi/ holds, for each shared library, its exported symbols and abidw's description of them.

EXTRA_DIST += abi/abi.py abi/catch-faults $(abi_baselines)
abi_baselines = $(wildcard $(top_srcdir)/abi/lib*)

.PHONY: abi-check abi-update

abi-check abi-update: abi-%: $(grunninginclude_HEADERS) $(lib_LTLIBRARIES)
	@$(top_srcdir)/abi/abi.py $* $(top_srcdir)/abi $(filter %.h,$^) \
		$(foreach la,$(lib_LTLIBRARIES),$(dir $(la)).libs/$(notdir $(la:.la=.so)))
