#define VALUE 42

  .section .rodata
  .balign 4
  .globl kFromAssembly
  .hidden kFromAssembly
kFromAssembly:
  .long VALUE

  .section .note.GNU-stack, "", %progbits
