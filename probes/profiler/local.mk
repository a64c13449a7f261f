# Each folder uses only those before it.
include probes/profiler/alloc/local.mk
include probes/profiler/agent/local.mk
include probes/profiler/sample/local.mk
include probes/profiler/format/local.mk
include probes/profiler/export/local.mk
include probes/profiler/record/local.mk
