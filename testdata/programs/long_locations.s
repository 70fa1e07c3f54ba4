# No compiler writes locations this long. `main` has a variable just inside each limit, and one just past it.
        .text
        .globl main
        .type main, @function
main:   ret
        .size main, . - main
        .section .note.GNU-stack, "", @progbits

        .section .debug_abbrev
.Labbreviations:
        .byte 1, 0x11, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x0b, 0, 0  # compile_unit: name, low_pc, high_pc
        .byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x0b, 0, 0  # subprogram: the same
        .byte 3, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18, 0, 0  # variable: name, type, location
        .byte 4, 0x24, 0, 0x03, 0x08, 0x0b, 0x0b, 0x3e, 0x0b, 0, 0  # base_type: name, byte_size, encoding
        .byte 0

# A value: %rdi, then COUNT times an operation. That is COUNT + 2 operations.
        .macro variable name, count, operation:vararg
        .byte 3
        .asciz "\name"
        .long .Llong - .Lunit
        .uleb128 2f - 1f
1:      .byte 0x75, 0  # DW_OP_breg5 0
        .rept \count
        .byte \operation
        .endr
        .byte 0x9f  # DW_OP_stack_value
2:
        .endm

        .section .debug_info
.Lunit: .long .Lend - .Lunit - 4
        .short 4
        .long .Labbreviations
        .byte 8
        .byte 1
        .asciz "long_locations.c"
        .quad main
        .byte 1
.Llong: .byte 4
        .asciz "long"
        .byte 8, 5
        .byte 2
        .asciz "main"
        .quad main
        .byte 1
        variable operations_1024, 1022, 0x23, 0  # DW_OP_plus_uconst 0
        variable operations_1025, 1023, 0x23, 0
        variable nodes_256, 255, 0x06  # DW_OP_deref
        variable nodes_257, 256, 0x06

# Each of its 500 pieces points at itself.
.Lknot: .byte 3
        .asciz "knot"
        .long .Llong - .Lunit
        .uleb128 500 * 8
        .rept 500
        .byte 0xf2  # DW_OP_GNU_implicit_pointer
        .long .Lknot
        .byte 0, 0x93, 8  # DW_OP_piece 8
        .endr
        .byte 0, 0
.Lend:
