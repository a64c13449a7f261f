/* The subcommands of `grunning trace`. argv[0] is the name; each returns the exit status. */
#ifndef GRUNNING_TRACE_COMMANDS_H
#define GRUNNING_TRACE_COMMANDS_H

int command_trace_collect(int argc, char **argv);
int command_trace_concurrency(int argc, char **argv);
int command_trace_duration(int argc, char **argv);
int command_trace_export(int argc, char **argv);
int command_trace_rate(int argc, char **argv);
int command_trace_record(int argc, char **argv);
int command_trace_summary(int argc, char **argv);
int command_trace_utilization(int argc, char **argv);

#endif
