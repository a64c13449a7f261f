/*
 * The functions of context.h for x86-64.
 *
 * This file has no .note.gnu.property, on purpose. It does not switch shadow stacks, and the
 * missing note keeps the linker from claiming them for anything that contains it.
 */
#ifdef __x86_64__

#define FRAME_SIZE 56
#define CONTEXT_SP 16
#define ARRIVAL_INSIDE 16

.macro	function name
	.globl	\name
	.hidden	\name
	.type	\name, @function
	.p2align 4
\name:
	.cfi_startproc
.endm

.macro	end name
	.cfi_endproc
	.size	\name, . - \name
.endm

.macro	save_frame
	.irp	reg, rbp, rbx, r12, r13, r14, r15
	pushq	%\reg
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %\reg, 0
	.endr
.endm

.macro	restore_frame
	.irp	reg, r15, r14, r13, r12, rbx, rbp
	popq	%\reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore %\reg
	.endr
.endm

	.text

/* Into the red zone, and %eax and %r8d. */
.macro	read_controls
	stmxcsr	-8(%rsp)
	fnstcw	-4(%rsp)
	movl	-8(%rsp), %eax
	movzwl	-4(%rsp), %r8d
.endm

/* Both stacks hold the same frame, so the unwind rules stay true across the move of %rsp. */
.macro	change_stacks
	save_frame
	read_controls
	movq	%rsp, CONTEXT_SP(%rcx)
	movq	CONTEXT_SP(%rsi), %rsp
.endm

/* Loading the control words is slow, and they rarely differ. */
.macro	resume leave
	cmpl	-8(%rsp), %eax
	jne	2f
	cmpw	-4(%rsp), %r8w
	jne	2f
1:	.cfi_remember_state
	restore_frame
	movq	%rsi, (%rdi)
	movl	$0, (%rdx)
	movb	$0, ARRIVAL_INSIDE(%rdi)
	\leave
2:	.cfi_restore_state
	ldmxcsr	-8(%rsp)
	fldcw	-4(%rsp)
	jmp	1b
.endm

/* %r9 has the address that the CPU would predict. */
.macro	return_or_jump
	cmpq	(%rsp), %r9
	jne	3f
	ret
3:	popq	%r9
	.cfi_adjust_cfa_offset -8
	.cfi_register %rip, %r9
	jmp	*%r9
.endm

.macro	start_thread
	jmp	rt_thread_call
.endm

function rt_context_switch
	movq	(%rsp), %r9
	change_stacks

	.globl	rt_context_pc
	.hidden	rt_context_pc
rt_context_pc:
	resume	return_or_jump
end rt_context_switch

function rt_context_enter
	change_stacks
	resume	start_thread
end rt_context_enter

function rt_context_exit
	.cfi_undefined %rip
	read_controls
	movq	CONTEXT_SP(%rsi), %rsp
	movq	FRAME_SIZE - 8(%rsp), %r9
	jmp	rt_context_pc
end rt_context_exit

function rt_context_save
	save_frame
	movq	%rsp, (%rdi)
	subq	$8, %rsp
	.cfi_adjust_cfa_offset 8
	movq	%rdx, %rdi
	call	*%rsi
	addq	$8, %rsp
	.cfi_adjust_cfa_offset -8
	restore_frame
	ret
end rt_context_save

function rt_context_pose
	pushq	%rbx
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbx, 0
	movq	%rdi, %rbx
	.cfi_remember_state
	.cfi_def_cfa %rbx, FRAME_SIZE
	.cfi_offset %rbp, -16
	.cfi_offset %rbx, -24
	.cfi_offset %r12, -32
	.cfi_offset %r13, -40
	.cfi_offset %r14, -48
	.cfi_offset %r15, -56
	movq	%rdx, %rdi
	call	*%rsi
	nop
	.cfi_restore_state
	popq	%rbx
	.cfi_adjust_cfa_offset -8
	.cfi_restore %rbx
	ret
end rt_context_pose

function rt_call_switching
	movq	last_caller@gottpoff(%rip), %r9
	movq	(%rsp), %rax
	movq	%rax, %fs:(%r9)
	pushq	%r9
	.cfi_adjust_cfa_offset 8
	call	*%r8
	popq	%r9
	.cfi_adjust_cfa_offset -8
	movq	%fs:(%r9), %r9
	return_or_jump
end rt_call_switching

/* The outermost frame. Unwinders look one byte before a return address, hence the nop. */
function rt_thread_base
	.cfi_undefined %rip
	nop
	.globl	rt_context_start
	.hidden	rt_context_start
rt_context_start:
	leaq	rt_context_start(%rip), %rcx	/* As if we had called. */
	pushq	%rcx
rt_thread_call:
	movq	%r12, %rdi
	jmp	*%r13
end rt_thread_base

	.section .tbss, "awT", @nobits
	.p2align 3
last_caller:
	.zero	8

#endif

	.section .note.GNU-stack, "", %progbits
