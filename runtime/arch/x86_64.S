/*
 * The functions of context.h for x86-64.
 *
 * This file has no .note.gnu.property, on purpose. It does not switch shadow stacks, and the
 * missing note keeps the linker from claiming them for anything that contains it.
 */
#ifdef __x86_64__

#define FRAME_SIZE 64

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
	subq	$8, %rsp
	.cfi_adjust_cfa_offset 8
.endm

.macro	restore_frame
	addq	$8, %rsp
	.cfi_adjust_cfa_offset -8
	.irp	reg, r15, r14, r13, r12, rbx, rbp
	popq	%\reg
	.cfi_adjust_cfa_offset -8
	.cfi_restore %\reg
	.endr
.endm

	.text

.macro	read_controls at
	stmxcsr	\at(%rsp)
	fnstcw	\at + 4(%rsp)
	movl	\at(%rsp), %ecx
	movzwl	\at + 4(%rsp), %r8d
.endm

/* Both stacks hold the same frame, so the unwind rules stay true across the move of %rsp. */
.macro	change_stacks
	save_frame
	read_controls 0
	movq	%rsp, (%rdi)
	movq	%rsi, %rsp
.endm

/* Loading the control words is slow, and they rarely differ. */
.macro	resume leave:vararg
	cmpl	(%rsp), %ecx
	jne	2f
	cmpw	4(%rsp), %r8w
	jne	2f
1:	.cfi_remember_state
	restore_frame
	movq	%rdx, %rax
	\leave
2:	.cfi_restore_state
	ldmxcsr	(%rsp)
	fldcw	4(%rsp)
	jmp	1b
.endm

function rt_context_switch
	change_stacks

	.globl	rt_context_pc
	.hidden	rt_context_pc
rt_context_pc:
	resume	ret
end rt_context_switch

function rt_context_enter
	change_stacks
	resume	jmp rt_thread_call
end rt_context_enter

function rt_context_exit
	.cfi_undefined %rip
	read_controls -8
	movq	%rsi, %rsp
	jmp	rt_context_pc
end rt_context_exit

function rt_context_save
	save_frame
	movq	%rsp, (%rdi)
	movq	%rdx, %rdi
	call	*%rsi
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
	movq	(%rsp), %rcx
	cmpq	%rcx, %fs:(%r9)
	jne	1f
	ret
1:	popq	%rcx
	.cfi_adjust_cfa_offset -8
	.cfi_register %rip, %rcx
	jmp	*%rcx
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
	movq	%rax, %rdi
	movq	%r12, %rsi
	jmp	*%r13
end rt_thread_base

	.section .tbss, "awT", @nobits
	.p2align 3
last_caller:
	.zero	8

#endif

	.section .note.GNU-stack, "", %progbits
