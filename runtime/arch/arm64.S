/*
 * The functions of context.h for arm64. As on x86-64, the lack of a .note.gnu.property keeps the
 * linker from claiming a guarded control stack.
 */
#ifdef __aarch64__

#define FRAME_SIZE 176
#define CONTEXT_SP 16
#define ARRIVAL_INSIDE 16

.macro	function name
	.globl	\name
	.hidden	\name
	.type	\name, %function
	.p2align 4
\name:
	.cfi_startproc
.endm

.macro	end name
	.cfi_endproc
	.size	\name, . - \name
.endm

/* x19 to x30 lie at the top of the frame. */
.macro	describe_frame
	.irp	n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	.cfi_offset \n, (\n - 31) * 8
	.endr
.endm

.macro	each_pair op
	\op	d8, d9, [sp, #16]
	\op	d10, d11, [sp, #32]
	\op	d12, d13, [sp, #48]
	\op	d14, d15, [sp, #64]
	\op	x19, x20, [sp, #80]
	\op	x21, x22, [sp, #96]
	\op	x23, x24, [sp, #112]
	\op	x25, x26, [sp, #128]
	\op	x27, x28, [sp, #144]
	\op	x29, x30, [sp, #160]
.endm

/* Stores the stack pointer at `save` plus `offset`, and leaves FPCR in x9. */
.macro	save_frame save, offset
	sub	sp, sp, #FRAME_SIZE
	.cfi_adjust_cfa_offset FRAME_SIZE
	each_pair stp
	describe_frame
	mrs	x9, fpcr
	str	x9, [sp]
	mov	x10, sp
	str	x10, [\save, #\offset]
.endm

.macro	restore_frame
	each_pair ldp
	add	sp, sp, #FRAME_SIZE
	.cfi_adjust_cfa_offset -FRAME_SIZE
	.irp	n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	.cfi_restore \n
	.endr
.endm

	.text

/*
 * Both stacks hold the same frame, so the unwind rules stay true across the move of sp. It always
 * leaves by a return: the other way has not been measured on this architecture.
 */
function rt_context_switch
	save_frame x3, CONTEXT_SP
	ldr	x10, [x1, #CONTEXT_SP]
	mov	sp, x10

	.globl	rt_context_pc
	.hidden	rt_context_pc
rt_context_pc:
	/* Writing FPCR is slow, and it rarely differs. */
	ldr	x10, [sp]
	cmp	x9, x10
	b.eq	1f
	msr	fpcr, x10
1:	restore_frame
	stlr	x1, [x0]
	stlr	wzr, [x2]
	strb	wzr, [x0, #ARRIVAL_INSIDE]
	ret
end rt_context_switch

function rt_context_enter
	b	rt_context_switch
end rt_context_enter

function rt_context_exit
	.cfi_undefined 30
	mrs	x9, fpcr
	ldr	x10, [x1, #CONTEXT_SP]
	mov	sp, x10
	b	rt_context_pc
end rt_context_exit

function rt_context_save
	save_frame x0, 0
	mov	x0, x2
	blr	x1
	restore_frame
	ret
end rt_context_save

function rt_context_pose
	stp	x19, x30, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	.cfi_rel_offset 19, 0
	.cfi_rel_offset 30, 8
	mov	x19, x0
	.cfi_remember_state
	.cfi_def_cfa 19, FRAME_SIZE
	describe_frame
	mov	x0, x2
	blr	x1
	nop
	.cfi_restore_state
	ldp	x19, x30, [sp], #16
	.cfi_adjust_cfa_offset -16
	.cfi_restore 19
	.cfi_restore 30
	ret
end rt_context_pose

function rt_call_switching
	br	x4
end rt_call_switching

/* The outermost frame. Unwinders look just before a return address, hence the nop. */
function rt_thread_base
	.cfi_undefined 30
	nop
	.globl	rt_context_start
	.hidden	rt_context_start
rt_context_start:
	mov	x0, x19
	blr	x20
	brk	#0
end rt_thread_base

#endif

	.section .note.GNU-stack, "", %progbits
