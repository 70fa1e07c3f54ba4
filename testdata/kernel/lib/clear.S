// These instructions exist on both x86-64 and arm64.
        .text
        .globl clear_page
        .type clear_page, %function
clear_page:
        nop
        nop     // @clear_second
        ret
        .size clear_page, . - clear_page

        .section .note.GNU-stack, "", %progbits
