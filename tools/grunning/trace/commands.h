/* The subcommands in this folder, for the table in ../trace.c. */
#ifndef GRUNNING_TRACE_COMMANDS_H
#define GRUNNING_TRACE_COMMANDS_H

int command_trace_collect(int argc, char **argv);
int command_trace_concurrency(int argc, char **argv);
int command_trace_duration(int argc, char **argv);
int command_trace_export(int argc, char **argv);
int command_trace_rate(int argc, char **argv);
int command_trace_summary(int argc, char **argv);
int command_trace_utilization(int argc, char **argv);

#endif
