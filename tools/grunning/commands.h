/* The subcommands in this folder, for the tables in main.c and trace.c. */
#ifndef GRUNNING_COMMANDS_H
#define GRUNNING_COMMANDS_H

int command_doctor(int argc, char **argv);
int command_dump(int argc, char **argv);
int command_record(int argc, char **argv);
int command_top(int argc, char **argv);
int command_trace(int argc, char **argv);
int command_trace_record(int argc, char **argv);

#endif
