/* `grunning report`. */
#ifndef GRUNNING_REPORT_REPORT_H
#define GRUNNING_REPORT_REPORT_H

int command_report(int argc, char **argv);

#endif
