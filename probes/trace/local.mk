# `grunning trace`. Only the command reads traces, so the stages stay out of libstages.

grunning_SOURCES += probes/trace/commands.c probes/trace/commands.h
