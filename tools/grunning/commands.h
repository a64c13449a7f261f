/* The subcommands, for the tables in main.c. argv[0] is the name; they return the exit status. */
#ifndef GRUNNING_COMMANDS_H
#define GRUNNING_COMMANDS_H

typedef int subcommand(int argc, char **argv);

subcommand command_doctor, command_dump, command_record, command_report, command_top;
subcommand command_trace_collect, command_trace_concurrency, command_trace_duration,
	command_trace_export, command_trace_rate, command_trace_record, command_trace_summary,
	command_trace_utilization;

#endif
