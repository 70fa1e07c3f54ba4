// Instructions that a uprobe harms or that the kernel refuses. Each comment is the verdict on its line.
	.arch armv8.3-a
	.text
	.globl main
	.type main, %function
main:	paciasp			// kept
1:	ldaxr w2, [x0]		// unsteppable instruction
	cmp w2, w1		// exclusive sequence
	b.ne 2f			// exclusive sequence
	stlxr w3, w1, [x0]	// unsteppable instruction
	cbnz w3, 1b		// kept
2:	add w1, w1, 1		// kept
	b 4f			// kept
3:	add w2, w2, 1		// exclusive sequence
	stxr w3, w2, [x0]	// unsteppable instruction
	cbz w3, 5f		// kept
4:	ldxr w2, [x0]		// unsteppable instruction
	cbnz w2, 3b		// exclusive sequence
	clrex			// kept
5:	ldar w2, [x0]		// kept
	cas w2, w1, [x0]	// kept
	casp x2, x3, x4, x5, [x0]	// unsteppable instruction
	yield			// unsteppable instruction
	nop			// kept
	ldr x0, 6f		// unsteppable instruction
	ldr d0, 6f		// unsteppable instruction
	adr x0, 6f		// kept
	blraa x0, x1		// unsteppable instruction
	blr x0			// kept
	autiasp			// unsteppable instruction
	retaa			// unsteppable instruction
	ret			// kept
	.size main, . - main
6:	.quad 0
	.section .note.GNU-stack, ""
