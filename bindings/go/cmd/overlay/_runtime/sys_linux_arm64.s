#include "textflag.h"

// func grunningCounter(scale uint64) int64
TEXT runtime·grunningCounter<ABIInternal>(SB),NOSPLIT,$0-16
	MRS	CNTVCT_EL0, R1
	UMULH	R0, R1, R2
	MUL	R0, R1, R1
	LSR	$32, R1, R1
	ORR	R2<<32, R1, R0
	RET

// func grunningSyscall(trap, a1, a2, a3, a4, a5, a6 uintptr) int
TEXT runtime·grunningSyscall<ABIInternal>(SB),NOSPLIT,$0-64
	MOVD	R0, R8
	MOVD	R1, R0
	MOVD	R2, R1
	MOVD	R3, R2
	MOVD	R4, R3
	MOVD	R5, R4
	MOVD	R6, R5
	SVC
	RET
