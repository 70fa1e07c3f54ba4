// The arm64 kernel of a public report (Linux kernel mailing list, November 2024), in which `perf probe -l` prints
// schedule:-6751@kernel/sched/core.c. Addresses, scopes and the rows up to +20 are the report's; the instructions and
// the later rows are filler. At +20 the first row is still get_current's, though the instruction is schedule's.

        .file 1 "kernel/sched/core.c"
        .file 2 "arch/arm64/include/asm/current.h"

        .section .head.text, "ax"
        .globl _text
_text:  nop

        .text
        .globl schedule
        .type schedule, %function
schedule:
        .loc 1 6773
        .rept 4
        nop
        .endr
.Lget_current:                  // +16
        .loc 2 19 is_stmt 0
        mrs x19, sp_el0
.Lreported:                     // +20
        .loc 2 21 is_stmt 1
        .loc 2 21 is_stmt 0
        .loc 1 6777 is_stmt 1
        .loc 1 6777
        .loc 1 6777
        .loc 1 6780
        ldr w0, [x19, #24]
        .loc 1 6783
        .rept 39
        nop
        .endr
        .loc 1 6787
        ret
.Lend:
        .size schedule, . - schedule

#define TAG_lexical_block 0x0b
#define TAG_compile_unit 0x11
#define TAG_inlined_subroutine 0x1d
#define TAG_subprogram 0x2e
#define AT_name 0x03
#define AT_stmt_list 0x10
#define AT_low_pc 0x11
#define AT_high_pc 0x12
#define AT_language 0x13
#define AT_comp_dir 0x1b
#define AT_inline 0x20
#define AT_abstract_origin 0x31
#define AT_decl_file 0x3a
#define AT_decl_line 0x3b
#define AT_call_file 0x58
#define AT_call_line 0x59
#define FORM_addr 0x01
#define FORM_string 0x08
#define FORM_udata 0x0f
#define FORM_ref4 0x13
#define FORM_sec_offset 0x17
#define LANG_C99 0x0c

#define RANGE AT_low_pc, FORM_addr, AT_high_pc, FORM_udata
#define DECLARATION AT_name, FORM_string, AT_decl_file, FORM_udata, AT_decl_line, FORM_udata

        .section .debug_abbrev
        // Code, tag, whether it has children, attributes.
        .byte 1, TAG_compile_unit, 1, AT_name, FORM_string, AT_comp_dir, FORM_string, AT_language, FORM_udata
        .byte RANGE, AT_stmt_list, FORM_sec_offset, 0, 0
        .byte 2, TAG_subprogram, 0, DECLARATION, AT_inline, FORM_udata, 0, 0
        .byte 3, TAG_subprogram, 1, DECLARATION, RANGE, 0, 0
        .byte 4, TAG_inlined_subroutine, 0, AT_abstract_origin, FORM_ref4, RANGE
        .byte AT_call_file, FORM_udata, AT_call_line, FORM_udata, 0, 0
        .byte 5, TAG_lexical_block, 0, RANGE, 0, 0
        .byte 0

        .macro range low, high
        .quad \low
        .uleb128 \high - \low
        .endm

        .section .debug_info
.Lunit: .long .Lunit_end - .Lunit - 4
        .short 4                // DWARF version
        .long 0                 // offset of the abbreviations
        .byte 8                 // address size

        .byte 1
        .asciz "kernel/sched/core.c", "/build/linux"
        .uleb128 LANG_C99
        range schedule, .Lend
        .long 0

.Lget_current_origin:
        .byte 2
        .asciz "get_current"
        .uleb128 2, 15, 3

        .byte 3
        .asciz "schedule"
        .uleb128 1, 6772
        range schedule, .Lend

        .byte 4
        .long .Lget_current_origin - .Lunit
        range .Lget_current, .Lreported
        .uleb128 1, 6774

        .byte 5
        range .Lreported, .Lreported

        .byte 0, 0
.Lunit_end:

        .section .debug_line    // The assembler fills it from the .loc lines.
