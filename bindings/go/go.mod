module grunning

go 1.19
