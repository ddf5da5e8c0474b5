/* A network is a list of commands, which all cores walk together. The walk is assembly, so its
   cycles and its stack are the same with every compiler and every flag. */
#include <stdint.h>

#define GF_CORES 8
#define GF_REGISTER(address) (*(volatile uint32_t *)(address))
#define GF_EVENT_MASK 0x00204000
#define GF_EVENT_BARRIER (1u << 16)

/* What the offsets in commands start from. Each port has a base of its own, from GF_PORTS on. */
enum { GF_COMMANDS, GF_CONSTANTS, GF_ARENA, GF_FLASH, GF_RAM, GF_PORTS };

/* The two commands that the walk leaves to C: a copy between L2 and external memory, and a wait
   until the first `argument` copies are done, modulo 2**16. Copies happen in order. */
#define GF_REQUEST 64
#define GF_REQUESTS 16 /* the most that are not yet waited for */
#define GF_EXTERNAL_WRITE 1u
#define GF_EXTERNAL_FLASH 2u
struct gf_external {
  uint8_t kind, unused;
  uint16_t argument; /* of a request, its base */
  uint32_t external; /* with GF_EXTERNAL_WRITE or GF_EXTERNAL_FLASH */
  uint32_t l2, size;
};

/* Lives in L1, as on a cluster core's stack. The walk knows these offsets. */
struct gf_job {
  uint32_t l1;      /* 0: the word-aligned arena, which starts with room for the commands */
  uint32_t kernels; /* 4: the address of the first */
  void (*external)(struct gf_job *, const struct gf_external *); /* 8: core 0 calls it */
  uint32_t opening[6];                                           /* 12: fetches the first page */
  uint32_t bases[GF_PORTS + GF_PORT_COUNT];                      /* 36 */
};

/* Every core calls it, with barrier 0 set up for all and no other event unmasked. It ends in a
   barrier, and returns the cluster's timer as of that moment. */
uint32_t gf_walk(struct gf_job *job);

/* clang's assembler lacks XpulpV2, and the vendor's lacks `.insn`. */
#ifdef __clang__
#define GF_OP(word, text) ".word " #word "\n"
#define GF_MAC(registers) ".insn r 0x33, 0, 0x21, " registers "\n"
#define GF_MINU(registers) ".insn r 0x33, 5, 0x02, " registers "\n"
#define GF_SLEEP(operands) ".insn i 0x03, 6, " operands "\n"
#else
#define GF_OP(word, text) text "\n"
#define GF_MAC(registers) "p.mac " registers "\n"
#define GF_MINU(registers) "p.minu " registers "\n"
#define GF_SLEEP(operands) "p.elw " operands "\n"
#endif

#define GF_BEGIN(name)                                                                  \
  ".pushsection .text." name ", \"ax\"\n.option push\n.option norelax\n.option norvc\n" \
  ".balignl 16, 0x13\n"
#define GF_END ".option pop\n.popsection"

/* The frame. 0: the bit of each slot's transfer. 16: the job. 20: its kernels. 24: the kernel, the
   items left and the two words of offsets of a launch that needs another call. 40: registers. */
#define GF_FRAME(op)                                                                             \
  op " ra, 40(sp)\n" op " gp, 44(sp)\n" op " tp, 48(sp)\n" op " s0, 52(sp)\n" op " s1, 56(sp)\n" \
  op " s2, 60(sp)\n" op " s3, 64(sp)\n" op " s4, 68(sp)\n" op " s5, 72(sp)\n" op " s6, 76(sp)\n" \
  op " s7, 80(sp)\n" op " s8, 84(sp)\n" op " s9, 88(sp)\n" op " s10, 92(sp)\n" op " s11, 96(sp)\n"

/* Two offsets of 16 bits in `low` become two addresses. */
#define GF_UNPACK(low, high)                                                            \
  "srli " high ", " low ", 16\nslli " low ", " low ", 16\nsrli " low ", " low ", 16\n" \
  "add " high ", " high ", tp\nadd " low ", " low ", tp\n"

/* A kernel may overwrite every register but sp, gp and tp. So gp points to the next command, and
   tp to the arena. t0 has a command's first word, and t2 the core. backends/commands.py has the
   layouts. A word is loaded once and taken apart, since the cores queue up for each load. A kind is
   one bit, since a jump table would be read from L2, behind every running transfer. */
__asm__(GF_BEGIN("gf_walk")
  "gf_walk:\n"
  "addi sp, sp, -112\n"
  GF_FRAME("sw")
  "lw tp, 0(a0)\n"
  "lw t0, 4(a0)\n"
  "sw a0, 16(sp)\n"
  "sw t0, 20(sp)\n"
  "addi gp, a0, 12\n"
  "j .Lgf_next\n"

  /* The barrier's bit is also its distance from the next command's fetch. */
  ".Lgf_barrier:\n"
  "lui t0, 0x204\n"
  GF_SLEEP("t0, 0x21C(t0)")
  ".Lgf_next:\n"
  "auipc ra, 0\n"
  ".Lgf_fetch:\n"
  "lw t0, 0(gp)\n"
  "csrr t2, 0xF14\n"
  "andi t3, t0, 1\n"
  "beqz t3, .Lgf_start\n"

  /* A launch. Each core takes a run of a0 items from t4 on. */
  "lw t1, 4(gp)\n"
  "addi gp, gp, 36\n"
  "andi t3, t0, 8\n"
  "sub ra, ra, t3\n"
  "srli t3, t0, 8\n"
  "sub t3, t3, t2\n"
  "andi t3, t3, 7\n"       /* the core's rank */
  "andi t4, t1, 7\n"       /* the ranks that get an extra item */
  "slli t5, t1, 16\n"
  "srli t5, t5, 19\n"      /* the even share */
  "sltu a0, t3, t4\n"
  "add a0, a0, t5\n"
  "beqz a0, .Lgf_idle\n"
  GF_MINU("t4, t3, t4")
  GF_MAC("t4, t3, t5")
  "lw t6, 20(sp)\n"
  "lw a1, -24(gp)\n"
  "lw a3, -20(gp)\n"
  "lw s1, -8(gp)\n"
  "lw s2, -4(gp)\n"
  "srli t0, t0, 11\n"
  "add t0, t0, t6\n"       /* the kernel */
  "srli t1, t1, 16\n"      /* the inner count */
  "add t5, t4, a0\n"
  "bltu t1, t5, .Lgf_outer\n"
  ".Lgf_only:\n"
  GF_MAC("a1, t4, s1")
  GF_MAC("a3, t4, s2")
  ".Lgf_last:\n"
  GF_UNPACK("a1", "a2")
  GF_UNPACK("a3", "a4")
  "jr t0\n"
  ".Lgf_idle:\n"
  "ret\n"

  /* The run reaches past the first outer index. The kernel is called once for each in it. */
  ".Lgf_outer:\n"
  "lw t3, -28(gp)\n"
  "addi t2, t4, 1\n"
  "lw s3, -16(gp)\n"
  "lw s4, -12(gp)\n"
  "mulhu t2, t2, t3\n"     /* t4 / t1 */
  "mul t3, t2, t1\n"
  GF_MAC("a1, t2, s3")
  GF_MAC("a3, t2, s4")
  "sub t4, t4, t3\n"
  "sub t1, t1, t4\n"
  "bgeu t1, a0, .Lgf_only\n"
  "sw ra, 100(sp)\n"
  "sw t0, 24(sp)\n"
  "sw a1, 32(sp)\n"
  "sw a3, 36(sp)\n"
  GF_MAC("a1, t4, s1")
  GF_MAC("a3, t4, s2")
  ".Lgf_again:\n"
  "sub a0, a0, t1\n"
  "sw a0, 28(sp)\n"
  "mv a0, t1\n"
  GF_UNPACK("a1", "a2")
  GF_UNPACK("a3", "a4")
  "jalr t0\n"
  "lw s3, -16(gp)\n"
  "lw s4, -12(gp)\n"
  "lhu t1, -30(gp)\n"
  "lw a1, 32(sp)\n"
  "lw a3, 36(sp)\n"
  "lw a0, 28(sp)\n"
  "lw t0, 24(sp)\n"
  "add a1, a1, s3\n"
  "add a3, a3, s4\n"
  "sw a1, 32(sp)\n"
  "sw a3, 36(sp)\n"
  "bltu t1, a0, .Lgf_again\n"
  "lw ra, 100(sp)\n"
  "j .Lgf_last\n"

  /* Only core 0 drives the DMA. */
  ".Lgf_start:\n"
  "andi t3, t0, 2\n"
  "beqz t3, .Lgf_wait\n"
  "addi gp, gp, 20\n"
  "bnez t2, .Lgf_fetch\n"
  "lw t3, 16(sp)\n"
  "srli t4, t0, 14\n"
  "add t3, t3, t4\n"
  "lw t3, 36(t3)\n"        /* the base */
  "lui t6, 0x204\n"
  "lw t1, 0x400(t6)\n"     /* the id */
  "lw a0, -16(gp)\n"
  "lw a1, -12(gp)\n"
  "lw a2, -8(gp)\n"
  "lw a3, -4(gp)\n"
  "add a1, a1, tp\n"
  "add a2, a2, t3\n"
  "sw a0, 0x400(t6)\n"
  "sw a1, 0x400(t6)\n"
  "sw a2, 0x400(t6)\n"
  "beqz a3, 1f\n"
  "sw a3, 0x400(t6)\n"
  "1: srli t4, t0, 6\n"
  "andi t4, t4, 12\n"
  "add t4, t4, sp\n"
  "li t5, 1\n"
  "sll t5, t5, t1\n"
  "sw t5, 0(t4)\n"
  "j .Lgf_fetch\n"

  ".Lgf_wait:\n"
  "addi gp, gp, 4\n"
  "bnez t2, .Lgf_sync\n"
  "andi t3, t0, 4\n"
  "beqz t3, .Lgf_sync\n"
  "srli t4, t0, 6\n"
  "andi t4, t4, 12\n"
  "add t4, t4, sp\n"
  "lui t6, 0x204\n"
  "lw t1, 0x404(t6)\n"
  "lw t5, 0(t4)\n"
  "li t3, 0x100\n"
  "and t1, t1, t5\n"
  "beqz t1, 2f\n"
  "sw t3, 0(t6)\n"
  "1:" GF_SLEEP("t1, 0x3C(t6)")
  "lw t1, 0x404(t6)\n"
  "lui t3, 0x10\n"
  "and t1, t1, t5\n"
  "bnez t1, 1b\n"
  "sw t3, 0(t6)\n"         /* with the DMA's event unmasked, it would leave a barrier early */
  "2: sw t5, 0x404(t6)\n"
  ".Lgf_sync:\n"
  "andi t3, t0, 0xF8\n"
  "beqz t3, .Lgf_fetch\n"
  "andi t3, t0, 0xF0\n"
  "beqz t3, .Lgf_barrier\n"
  "andi t3, t0, 0xC0\n"
  "beqz t3, .Lgf_page\n"

  "addi a1, gp, -4\n"      /* external memory */
  "andi t3, t0, 64\n"
  "beqz t3, 1f\n"
  "addi gp, gp, 12\n"
  "1: bnez t2, .Lgf_fetch\n"
  "lw a0, 16(sp)\n"
  "mv s0, gp\n"
  "lw t0, 8(a0)\n"
  "lw gp, 44(sp)\n"
  "mv s1, tp\n"
  "lw tp, 48(sp)\n"
  "nop\n"                  /* no load may come directly before a jalr */
  "jalr t0\n"
  "mv gp, s0\n"
  "mv tp, s1\n"
  "j .Lgf_next\n"

  /* A page ends in a jump to the other, or ends the walk. The timer is read within a line of code
     that both share, and so behind no cache miss. */
  ".balignl 16, 0x13\n"
  ".Lgf_page:\n"
  "srli gp, t0, 16\n"
  "add gp, gp, tp\n"
  "lui t1, 0x204\n"
  "lui a0, 0x10200\n"
  GF_SLEEP("t1, 0x21C(t1)")
  "andi t3, t0, 32\n"
  "beqz t3, .Lgf_fetch\n"
  "lw a0, 0x408(a0)\n"
  GF_FRAME("lw")
  "addi sp, sp, 112\n"
  "ret\n"
  GF_END);
