/* A kernel's layout, as far as probes care. As on arm64, _text and _stext differ. */
SECTIONS {
  . = 0xffffffff81000000;
  .text : {
    _text = .;
    . += 64;
    _stext = .;
    *(.text.unlikely .text.unlikely.*) *(.text .text.*)
    PROVIDE(__sched_text_start = .);
    *(.sched.text)
    PROVIDE(__sched_text_end = .);
    . = ALIGN(16);
    __kprobes_text_start = .;
    *(.kprobes.text)
    __kprobes_text_end = .;
    _etext = .;
  }
  .rodata : { *(.rodata .rodata.*) }
  .notes : { *(.note.gnu.build-id) }
  . = ALIGN(4096);
  .data : { *(.data .data.* .bss .bss.*) }
  . = ALIGN(4096);
  .init.text : { *(.init.text) }
}
