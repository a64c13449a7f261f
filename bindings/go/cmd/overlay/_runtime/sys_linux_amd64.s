#include "textflag.h"

// func grunningCounter(scale uint64) int64
TEXT runtime·grunningCounter<ABIInternal>(SB),NOSPLIT,$0-16
	MOVQ	AX, CX
	RDTSC
	SHLQ	$32, DX
	ORQ	DX, AX
	MULQ	CX
	SHRQ	$32, AX
	SHLQ	$32, DX
	ORQ	DX, AX
	RET

// func grunningSyscall(trap, a1, a2, a3, a4, a5, a6 uintptr) int
TEXT runtime·grunningSyscall<ABIInternal>(SB),NOSPLIT,$0-64
	// Go passes a1 to a6 in BX, CX, DI, SI, R8 and R9.
	// Linux wants them in DI, SI, DX, R10, R8 and R9.
	MOVQ	SI, R10
	MOVQ	DI, DX
	MOVQ	CX, SI
	MOVQ	BX, DI
	SYSCALL
	RET
