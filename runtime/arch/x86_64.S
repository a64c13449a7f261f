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

/* Both stacks hold the same frame, so the unwind rules stay true across the move of %rsp. */
function rt_context_switch
	save_frame
	stmxcsr	(%rsp)
	fnstcw	4(%rsp)
	movl	(%rsp), %ecx
	movzwl	4(%rsp), %r8d
	movq	%rsp, (%rdi)
	movq	%rsi, %rsp

	.globl	rt_context_pc
	.hidden	rt_context_pc
rt_context_pc:
	/* Loading the control words is slow, and they rarely differ. */
	cmpl	(%rsp), %ecx
	jne	2f
	cmpw	4(%rsp), %r8w
	jne	2f
1:	.cfi_remember_state
	restore_frame
	movq	%rdx, %rax
	ret
2:	.cfi_restore_state
	ldmxcsr	(%rsp)
	fldcw	4(%rsp)
	jmp	1b
end rt_context_switch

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
	movq	%rax, %rdi
	movq	%r12, %rsi
	call	rt_thread_main
	ud2
end rt_thread_base

	.section .tbss, "awT", @nobits
	.p2align 3
last_caller:
	.zero	8

#endif

	.section .note.GNU-stack, "", %progbits
