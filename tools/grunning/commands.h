/* The subcommands in this folder, for the table in main.c. */
#ifndef GRUNNING_COMMANDS_H
#define GRUNNING_COMMANDS_H

int command_doctor(int argc, char **argv);
int command_dump(int argc, char **argv);
int command_record(int argc, char **argv);
int command_top(int argc, char **argv);

#endif
