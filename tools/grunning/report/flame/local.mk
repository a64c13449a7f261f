# The parts of the page are compiled into the command. The scripts run in this order, in one scope.

flame = tools/grunning/report/flame
flame_scripts = $(flame)/units.js $(flame)/profile.js $(flame)/state.js $(flame)/frames.js \
	$(flame)/search.js $(flame)/graph.js $(flame)/lists.js $(flame)/page.js
flame_bytes = $(flame)/html.bytes $(flame)/style.bytes $(flame)/script.bytes

grunning_SOURCES += \
	tools/grunning/report/flame/page.c \
	tools/grunning/report/flame/prune.c tools/grunning/report/flame/prune.h
EXTRA_DIST += $(flame)/page.html $(flame)/page.css $(flame_scripts)
BUILT_SOURCES += $(flame_bytes)
CLEANFILES += $(flame_bytes)

$(flame)/html.bytes: $(flame)/page.html
$(flame)/style.bytes: $(flame)/page.css
$(flame)/script.bytes: $(flame_scripts)
$(flame_bytes):
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $^ | sed 's/[0-9][0-9]*/&,/g' >$@

$(grunning_OBJECTS): | $(flame_bytes)
