SECTIONS {
  .head.text 0xffff800080000000 : { *(.head.text) }
  .notes : { *(.note.*) }
  .text 0xffff800080e55bb0 : { *(.text) }
}
