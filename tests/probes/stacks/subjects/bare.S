/* For x86-64: a function with no type, size or unwind rules, and then one that stripping unnames. */
	.text
	.globl bare, to_hidden
bare:
	push %rbx
	push %rbp
	mov $1, %ebp
	mov $200, %ebx
1:	dec %ebx
	jnz 1b
	pop %rbp
	pop %rbx
	ret

to_hidden:
	jmp hidden

hidden:
	.cfi_startproc
	mov $200, %ecx
1:	dec %ecx
	jnz 1b
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
